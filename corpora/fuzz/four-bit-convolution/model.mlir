module {
  func.func public @main(%arg0: tensor<1x1x1xi4>, %arg1: tensor<1x1x1xi4>) -> tensor<1x1x1xi32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f, 0]x[0, i, o]->[0, f, b], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x1xi4>, tensor<1x1x1xi4>) -> tensor<1x1x1xi32>
    return %0 : tensor<1x1x1xi32>
  }
}
