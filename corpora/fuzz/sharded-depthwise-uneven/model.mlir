module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=3]> {stablehlo.mesh = {axes = [{name = "a", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<1x14xi32>, %arg1: tensor<1x14xi32>) -> tensor<1x14xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {"a"}]> : tensor<1x14xi32>
    %1 = stablehlo.convolution(%arg1, %0) dim_numbers = [b, f]x[i, o]->[b, f], window = {stride = [], pad = [], lhs_dilate = [], rhs_dilate = []} {batch_group_count = 1 : i64, feature_group_count = 14 : i64} : (tensor<1x14xi32>, tensor<1x14xi32>) -> tensor<1x14xi32>
    return %1 : tensor<1x14xi32>
  }
}
