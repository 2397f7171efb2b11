module attributes {mhlo.num_partitions = 4 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2, "c"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}, {name = "c", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x1xi32>, %arg1: tensor<1x1x2xi32>) -> tensor<1x1x2x1xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"b"}, {}]> : tensor<1x1xi32>
    %1 = "stablehlo.gather"(%arg1, %0) <{dimension_numbers = #stablehlo.gather<offset_dims = [0, 1, 2], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = true, slice_sizes = array<i64: 1, 1, 2>}> : (tensor<1x1x2xi32>, tensor<1x1xi32>) -> tensor<1x1x2x1xi32>
    %2 = sdy.sharding_constraint %1 <@mesh, [{"c"}, {}, {"b"}, {}]> : tensor<1x1x2x1xi32>
    return %2 : tensor<1x1x2x1xi32>
  }
}
