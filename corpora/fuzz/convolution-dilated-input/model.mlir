module {
  func.func public @main(%arg0: tensor<1x3x1x1xbf16>, %arg1: tensor<3x2x1x2xbf16>) -> tensor<1x2x4x2xf32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [0, 1, f, b]x[0, 1, i, o]->[b, 0, 1, f], window = {stride = [1, 1], pad = [[0, 3], [0, 0]], lhs_dilate = [1, 2], rhs_dilate = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x3x1x1xbf16>, tensor<3x2x1x2xbf16>) -> tensor<1x2x4x2xf32>
    return %0 : tensor<1x2x4x2xf32>
  }
}
