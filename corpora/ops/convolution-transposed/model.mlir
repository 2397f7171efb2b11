func.func @main(%arg0: tensor<1x3x4x2xf32>, %arg1: tensor<3x3x2x3xf32>) -> tensor<1x5x7x3xf32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, lhs_dilation = array<i64: 2, 2>, padding = dense<[[1, 1], [1, 1]]> : tensor<2x2xi64>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x3x4x2xf32>, tensor<3x3x2x3xf32>) -> tensor<1x5x7x3xf32>
  return %0 : tensor<1x5x7x3xf32>
}
