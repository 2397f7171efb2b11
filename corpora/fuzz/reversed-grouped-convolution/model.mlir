module {
  func.func public @main(%arg0: tensor<1x1x3xf32>, %arg1: tensor<1x1x3xf32>) -> tensor<1x3x1xf32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [0, f, b]x[0, i, o]->[0, f, b], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1], reverse = [true]} {batch_group_count = 3 : i64, feature_group_count = 1 : i64} : (tensor<1x1x3xf32>, tensor<1x1x3xf32>) -> tensor<1x3x1xf32>
    return %0 : tensor<1x3x1xf32>
  }
}
