module {
  func.func public @main(%arg0: tensor<1x1x4xui32>, %arg1: tensor<1x1x4x1xi32>) -> tensor<1x1x1x1xi32> {
    %0 = "stablehlo.gather"(%arg1, %arg0) <{dimension_numbers = #stablehlo.gather<offset_dims = [2, 3], collapsed_slice_dims = [0, 1], start_index_map = [0, 3, 1, 2], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 1, 1>}> : (tensor<1x1x4x1xi32>, tensor<1x1x4xui32>) -> tensor<1x1x1x1xi32>
    return %0 : tensor<1x1x1x1xi32>
  }
}
