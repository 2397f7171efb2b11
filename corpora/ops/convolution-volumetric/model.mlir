func.func @main(%arg0: tensor<1x3x4x5x2xf64>, %arg1: tensor<2x2x2x2x3xf64>) -> tensor<1x2x3x4x3xf64> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, 2, f]x[0, 1, 2, i, o]->[b, 0, 1, 2, f]>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x3x4x5x2xf64>, tensor<2x2x2x2x3xf64>) -> tensor<1x2x3x4x3xf64>
  return %0 : tensor<1x2x3x4x3xf64>
}
