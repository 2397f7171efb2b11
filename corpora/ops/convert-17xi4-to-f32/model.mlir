func.func @main(%arg0: tensor<17xi4>) -> tensor<17xf32> {
  %0 = stablehlo.convert %arg0 : (tensor<17xi4>) -> tensor<17xf32>
  return %0 : tensor<17xf32>
}
