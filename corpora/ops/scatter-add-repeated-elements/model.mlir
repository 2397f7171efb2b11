func.func @main(%arg0: tensor<9xf32>, %arg1: tensor<6x1xi32>, %arg2: tensor<6xf32>) -> tensor<9xf32> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<f32>, %1: tensor<f32>):
    %2 = stablehlo.add %0, %1 : tensor<f32>
    stablehlo.return %2 : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<9xf32>, tensor<6x1xi32>, tensor<6xf32>) -> tensor<9xf32>
  return %3 : tensor<9xf32>
}
