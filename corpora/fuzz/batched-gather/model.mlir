module {
  func.func public @main(%arg0: tensor<1x1x1x1xi32>, %arg1: tensor<1x1xi8>) -> tensor<1x1x1xi8> {
    %0 = "stablehlo.gather"(%arg1, %arg0) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], operand_batching_dims = [1], start_indices_batching_dims = [2], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<1x1xi8>, tensor<1x1x1x1xi32>) -> tensor<1x1x1xi8>
    return %0 : tensor<1x1x1xi8>
  }
}
