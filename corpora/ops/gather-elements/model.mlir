func.func @main(%arg0: tensor<33xi4>, %arg1: tensor<5x1xui8>) -> tensor<5xi4> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>} : (tensor<33xi4>, tensor<5x1xui8>) -> tensor<5xi4>
  return %0 : tensor<5xi4>
}
