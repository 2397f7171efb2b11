func.func @main(%arg0: tensor<7x9xui16>, %arg1: tensor<3x2xi32>) -> tensor<3x2x3xui16> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], start_index_map = [0, 1], index_vector_dim = 1>, slice_sizes = array<i64: 2, 3>} : (tensor<7x9xui16>, tensor<3x2xi32>) -> tensor<3x2x3xui16>
  return %0 : tensor<3x2x3xui16>
}
