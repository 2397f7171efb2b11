func.func @main(%arg0: tensor<3x11xi32>, %arg1: tensor<3x2x1xi32>) -> tensor<3x2xi32> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1>} : (tensor<3x11xi32>, tensor<3x2x1xi32>) -> tensor<3x2xi32>
  return %0 : tensor<3x2xi32>
}
