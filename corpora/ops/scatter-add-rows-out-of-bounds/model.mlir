func.func @main(%arg0: tensor<5x3xi32>, %arg1: tensor<4x1xi64>, %arg2: tensor<4x3xi32>) -> tensor<5x3xi32> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<i32>, %1: tensor<i32>):
    %2 = stablehlo.add %0, %1 : tensor<i32>
    stablehlo.return %2 : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<5x3xi32>, tensor<4x1xi64>, tensor<4x3xi32>) -> tensor<5x3xi32>
  return %3 : tensor<5x3xi32>
}
