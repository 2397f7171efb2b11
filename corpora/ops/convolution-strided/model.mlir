func.func @main(%arg0: tensor<2x3x9x7xf16>, %arg1: tensor<4x3x3x2xf16>) -> tensor<2x4x4x2xf16> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]>, window_strides = array<i64: 2, 3>, feature_group_count = 1, batch_group_count = 1} : (tensor<2x3x9x7xf16>, tensor<4x3x3x2xf16>) -> tensor<2x4x4x2xf16>
  return %0 : tensor<2x4x4x2xf16>
}
