module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1xi32>, %arg1: tensor<1xi32>, %arg2: tensor<1xi32>, %arg3: tensor<1x1xi32>) -> tensor<1x1xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"b"}]> : tensor<1xi32>
    %1:2 = "stablehlo.scatter"(%arg3, %arg3, %arg1, %0, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
    ^bb0(%arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<i32>, %arg7: tensor<i32>):
      %2 = stablehlo.add %arg6, %arg4 : tensor<i32>
      %3 = stablehlo.add %arg5, %arg7 : tensor<i32>
      stablehlo.return %2, %3 : tensor<i32>, tensor<i32>
    }) : (tensor<1x1xi32>, tensor<1x1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> (tensor<1x1xi32>, tensor<1x1xi32>)
    return %1#1 : tensor<1x1xi32>
  }
}
