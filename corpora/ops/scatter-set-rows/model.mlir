func.func @main(%arg0: tensor<7x5xf16>, %arg1: tensor<3x1xi32>, %arg2: tensor<3x5xf16>) -> tensor<7x5xf16> {
  %2 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<f16>, %1: tensor<f16>):
    stablehlo.return %1 : tensor<f16>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<7x5xf16>, tensor<3x1xi32>, tensor<3x5xf16>) -> tensor<7x5xf16>
  return %2 : tensor<7x5xf16>
}
