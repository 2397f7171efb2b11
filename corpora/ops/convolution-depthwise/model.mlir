func.func @main(%arg0: tensor<1x5x7x3xbf16>, %arg1: tensor<2x2x1x6xbf16>) -> tensor<1x4x6x6xbf16> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 3, batch_group_count = 1} : (tensor<1x5x7x3xbf16>, tensor<2x2x1x6xbf16>) -> tensor<1x4x6x6xbf16>
  return %0 : tensor<1x4x6x6xbf16>
}
