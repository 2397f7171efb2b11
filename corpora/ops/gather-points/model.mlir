func.func @main(%arg0: tensor<5x7xcomplex<f32>>, %arg1: tensor<2x2x2xi32>) -> tensor<2x2xcomplex<f32>> {
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [1, 0], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1>} : (tensor<5x7xcomplex<f32>>, tensor<2x2x2xi32>) -> tensor<2x2xcomplex<f32>>
  return %0 : tensor<2x2xcomplex<f32>>
}
