func.func @main(%arg0: tensor<17xi4>, %arg1: tensor<3x1xi32>, %arg2: tensor<3xi4>) -> tensor<17xi4> {
  %2 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<i4>, %1: tensor<i4>):
    stablehlo.return %1 : tensor<i4>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<17xi4>, tensor<3x1xi32>, tensor<3xi4>) -> tensor<17xi4>
  return %2 : tensor<17xi4>
}
