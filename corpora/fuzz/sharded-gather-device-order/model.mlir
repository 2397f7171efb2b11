module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=4], device_ids=[2, 6, 7, 3, 0, 1, 4, 5]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}, {name = "b", size = 4 : i64}], device_ids = dense<[2, 6, 7, 3, 0, 1, 4, 5]> : tensor<8xi64>}}
  func.func public @main(%arg0: tensor<2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}]>}, %arg1: tensor<1x1x1xi32>) -> tensor<1x1x1xi32> {
    %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], start_index_map = [0], index_vector_dim = 2>, slice_sizes = array<i64: 1>}> : (tensor<2xi32>, tensor<1x1x1xi32>) -> tensor<1x1x1xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"b"}, {?}, {"a"}]> : tensor<1x1x1xi32>
    return %1 : tensor<1x1x1xi32>
  }
}
