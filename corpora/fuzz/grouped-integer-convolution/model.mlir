module {
  func.func public @main(%arg0: tensor<65x1x1xui32>, %arg1: tensor<5x1x1xui32>) -> tensor<13x5x1xui32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f, 0]x[o, 0, i]->[b, f, 0], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [3], rhs_dilate = [1]} {batch_group_count = 5 : i64, feature_group_count = 1 : i64} : (tensor<65x1x1xui32>, tensor<5x1x1xui32>) -> tensor<13x5x1xui32>
    return %0 : tensor<13x5x1xui32>
  }
}
