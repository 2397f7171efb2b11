module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}, {name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<2x1xi32>, %arg1: tensor<2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"b"}]>}) -> tensor<2xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {"a"}]> : tensor<2x1xi32>
    %1 = "stablehlo.gather"(%0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [0, 1]>, slice_sizes = array<i64: 2, 1>}> : (tensor<2x1xi32>, tensor<2xi32>) -> tensor<2xi32>
    return %1 : tensor<2xi32>
  }
}
