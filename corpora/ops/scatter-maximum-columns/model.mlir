func.func @main(%arg0: tensor<5x7xui16>, %arg1: tensor<3x1xui32>, %arg2: tensor<5x3xui16>) -> tensor<5x7xui16> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<ui16>, %1: tensor<ui16>):
    %2 = stablehlo.maximum %0, %1 : tensor<ui16>
    stablehlo.return %2 : tensor<ui16>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>} : (tensor<5x7xui16>, tensor<3x1xui32>, tensor<5x3xui16>) -> tensor<5x7xui16>
  return %3 : tensor<5x7xui16>
}
