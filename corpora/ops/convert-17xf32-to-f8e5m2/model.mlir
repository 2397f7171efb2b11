func.func @main(%arg0: tensor<17xf32>) -> tensor<17xf8E5M2> {
  %0 = stablehlo.convert %arg0 : (tensor<17xf32>) -> tensor<17xf8E5M2>
  return %0 : tensor<17xf8E5M2>
}
