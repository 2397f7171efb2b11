func.func @main(%arg0: tensor<1x17x2xi32>, %arg1: tensor<3x2x3xi32>) -> tensor<1x11x3xi32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, rhs_dilation = array<i64: 3>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x17x2xi32>, tensor<3x2x3xi32>) -> tensor<1x11x3xi32>
  return %0 : tensor<1x11x3xi32>
}
