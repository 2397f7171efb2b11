func.func @main(%arg0: tensor<17xui64>) -> tensor<17xui64> {
  %0 = stablehlo.count_leading_zeros %arg0 : tensor<17xui64>
  return %0 : tensor<17xui64>
}
