module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x1x1x0xi32>, %arg1: tensor<1x1x1x1xi32>, %arg2: tensor<1x1xi32>) -> tensor<1x1xi32> {
    %0 = sdy.sharding_constraint %arg1 <@mesh, [{"b", ?}, {}, {}, {}]> : tensor<1x1x1x1xi32>
    %1 = "stablehlo.scatter"(%arg2, %arg0, %0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [3], input_batching_dims = [1], scatter_indices_batching_dims = [1], index_vector_dim = 3>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>):
      %2 = stablehlo.minimum %arg4, %arg3 : tensor<i32>
      stablehlo.return %2 : tensor<i32>
    }) : (tensor<1x1xi32>, tensor<1x1x1x0xi32>, tensor<1x1x1x1xi32>) -> tensor<1x1xi32>
    return %1 : tensor<1x1xi32>
  }
}
