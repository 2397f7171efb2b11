func.func @main(%arg0: tensor<17xui4>) -> tensor<17xui4> {
  %0 = stablehlo.count_leading_zeros %arg0 : tensor<17xui4>
  return %0 : tensor<17xui4>
}
