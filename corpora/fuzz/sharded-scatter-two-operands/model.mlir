module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<2x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"b"}, {}]>}, %arg2: tensor<1xi32>, %arg3: tensor<2x1xi32>, %arg4: tensor<1xi32>) -> tensor<2x1xi32> {
    %0 = sdy.sharding_constraint %arg2 <@mesh, [{"b"}]> : tensor<1xi32>
    %1:2 = "stablehlo.scatter"(%arg1, %arg3, %arg0, %0, %arg4) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>, unique_indices = true}> ({
    ^bb0(%arg5: tensor<i32>, %arg6: tensor<i32>, %arg7: tensor<i32>, %arg8: tensor<i32>):
      stablehlo.return %arg7, %arg8 : tensor<i32>, tensor<i32>
    }) : (tensor<2x1xi32>, tensor<2x1xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>) -> (tensor<2x1xi32>, tensor<2x1xi32>)
    %2 = sdy.sharding_constraint %1#1 <@mesh, [{}, {}]> : tensor<2x1xi32>
    return %2 : tensor<2x1xi32>
  }
}
