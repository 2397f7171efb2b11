func.func @main(%arg0: tensor<17xui4>) -> tensor<17xi32> {
  %0 = stablehlo.convert %arg0 : (tensor<17xui4>) -> tensor<17xi32>
  return %0 : tensor<17xi32>
}
