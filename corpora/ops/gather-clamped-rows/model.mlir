func.func @main(%arg0: tensor<7x3xi64>, %arg1: tensor<4x1xi64>) -> tensor<4x3xi64> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>} : (tensor<7x3xi64>, tensor<4x1xi64>) -> tensor<4x3xi64>
  return %0 : tensor<4x3xi64>
}
