func.func @main(%arg0: tensor<11x17xbf16>, %arg1: tensor<4x1xi32>) -> tensor<4x17xbf16> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 17>} : (tensor<11x17xbf16>, tensor<4x1xi32>) -> tensor<4x17xbf16>
  return %0 : tensor<4x17xbf16>
}
