module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<12x1x4x4xf32>, %arg1: tensor<1x12x12x1xf32>) -> tensor<1x12x1x4xf32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [f, 0, 1, b]x[1, o, i, 0]->[b, f, 0, 1], window = {stride = [1, 1], pad = [[0, 0], [0, 0]], lhs_dilate = [1, 1], rhs_dilate = [1, 1]} {batch_group_count = 4 : i64, feature_group_count = 1 : i64} : (tensor<12x1x4x4xf32>, tensor<1x12x12x1xf32>) -> tensor<1x12x1x4xf32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"a"}, {}, {}, {}]> : tensor<1x12x1x4xf32>
    return %1 : tensor<1x12x1x4xf32>
  }
}
