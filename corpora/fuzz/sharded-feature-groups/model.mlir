module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x1x5xi32>, %arg1: tensor<1x1x10xi32>) -> (tensor<1x1x10xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"a"}]>}) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [0, b, f]x[i, 0, o]->[b, 0, f], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 5 : i64} : (tensor<1x1x5xi32>, tensor<1x1x10xi32>) -> tensor<1x1x10xi32>
    return %0 : tensor<1x1x10xi32>
  }
}
