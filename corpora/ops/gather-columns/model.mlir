func.func @main(%arg0: tensor<5x9xi1>, %arg1: tensor<3x1xi16>) -> tensor<5x3xi1> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 5, 1>} : (tensor<5x9xi1>, tensor<3x1xi16>) -> tensor<5x3xi1>
  return %0 : tensor<5x3xi1>
}
