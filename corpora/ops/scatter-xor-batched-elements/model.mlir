func.func @main(%arg0: tensor<2x9xui32>, %arg1: tensor<2x2x1xi32>, %arg2: tensor<2x2xui32>) -> tensor<2x9xui32> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<ui32>, %1: tensor<ui32>):
    %2 = stablehlo.xor %0, %1 : tensor<ui32>
    stablehlo.return %2 : tensor<ui32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 2>} : (tensor<2x9xui32>, tensor<2x2x1xi32>, tensor<2x2xui32>) -> tensor<2x9xui32>
  return %3 : tensor<2x9xui32>
}
