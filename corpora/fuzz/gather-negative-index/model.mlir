module {
  func.func public @main(%arg0: tensor<2x1xui32>, %arg1: tensor<2x1xi64>) -> tensor<2x1xui32> {
    %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}> : (tensor<2x1xui32>, tensor<2x1xi64>) -> tensor<2x1xui32>
    return %0 : tensor<2x1xui32>
  }
}
