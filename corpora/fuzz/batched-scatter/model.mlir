module {
  func.func public @main(%arg0: tensor<1x2xi32>, %arg1: tensor<2x1x1xi32>, %arg2: tensor<2x1x1xi32>) -> tensor<1x2xi32> {
    %0 = "stablehlo.scatter"(%arg0, %arg2, %arg1) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], input_batching_dims = [1], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 3>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>):
      %1 = stablehlo.maximum %arg3, %arg4 : tensor<i32>
      stablehlo.return %1 : tensor<i32>
    }) : (tensor<1x2xi32>, tensor<2x1x1xi32>, tensor<2x1x1xi32>) -> tensor<1x2xi32>
    return %0 : tensor<1x2xi32>
  }
}
