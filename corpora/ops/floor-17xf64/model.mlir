func.func @main(%arg0: tensor<17xf64>) -> tensor<17xf64> {
  %0 = stablehlo.floor %arg0 : tensor<17xf64>
  return %0 : tensor<17xf64>
}
