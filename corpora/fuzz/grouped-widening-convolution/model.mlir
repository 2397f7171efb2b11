module {
  func.func public @main(%arg0: tensor<15x1x1xbf16>, %arg1: tensor<1x1x5xbf16>) -> tensor<15x1x1xf32> {
    %0 = stablehlo.convolution(%arg1, %arg0) dim_numbers = [0, f, b]x[o, 0, i]->[f, b, 0], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [3], rhs_dilate = [1]} {batch_group_count = 5 : i64, feature_group_count = 1 : i64} : (tensor<1x1x5xbf16>, tensor<15x1x1xbf16>) -> tensor<15x1x1xf32>
    return %0 : tensor<15x1x1xf32>
  }
}
