module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}, {name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x2x14xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"a"}]>}, %arg1: tensor<2x1x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"b"}]>}) -> tensor<1x13x2xi32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f, 0]x[o, i, 0]->[b, 0, f], window = {stride = [1], pad = [[0, 0]], lhs_dilate = [1], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x2x14xi32>, tensor<2x1x2xi32>) -> tensor<1x13x2xi32>
    return %0 : tensor<1x13x2xi32>
  }
}
