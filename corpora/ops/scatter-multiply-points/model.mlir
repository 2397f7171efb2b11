func.func @main(%arg0: tensor<3x5xi64>, %arg1: tensor<3x2xi32>, %arg2: tensor<3xi64>) -> tensor<3x5xi64> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<i64>, %1: tensor<i64>):
    %2 = stablehlo.multiply %0, %1 : tensor<i64>
    stablehlo.return %2 : tensor<i64>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [1, 0], index_vector_dim = 1>} : (tensor<3x5xi64>, tensor<3x2xi32>, tensor<3xi64>) -> tensor<3x5xi64>
  return %3 : tensor<3x5xi64>
}
