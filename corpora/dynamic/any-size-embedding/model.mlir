func.func @main(%arg0: tensor<7x3xi32>, %arg1: tensor<?x1xi32>) -> tensor<?x3xi32> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>} : (tensor<7x3xi32>, tensor<?x1xi32>) -> tensor<?x3xi32>
  return %0 : tensor<?x3xi32>
}
