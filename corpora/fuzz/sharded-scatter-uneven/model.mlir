module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=3]> {stablehlo.mesh = {axes = [{name = "b", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<4xi32>, %arg1: tensor<1x1xi32>, %arg2: tensor<1xi32>) -> tensor<4xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"b"}]> : tensor<4xi32>
    %1 = "stablehlo.scatter"(%0, %arg1, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>):
      %2 = stablehlo.add %arg4, %arg3 : tensor<i32>
      stablehlo.return %2 : tensor<i32>
    }) : (tensor<4xi32>, tensor<1x1xi32>, tensor<1xi32>) -> tensor<4xi32>
    return %1 : tensor<4xi32>
  }
}
