func.func @main(%arg0: tensor<4x4x3x2xf32>, %arg1: tensor<2x2x2x4xf32>) -> tensor<2x3x2x4xf32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1, batch_group_count = 2} : (tensor<4x4x3x2xf32>, tensor<2x2x2x4xf32>) -> tensor<2x3x2x4xf32>
  return %0 : tensor<2x3x2x4xf32>
}
