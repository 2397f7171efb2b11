func.func @main(%arg0: tensor<5x7xi8>, %arg1: tensor<3x2xi32>, %arg2: tensor<3x2x3xi8>) -> tensor<5x7xi8> {
  %3 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%0: tensor<i8>, %1: tensor<i8>):
    %2 = stablehlo.add %0, %1 : tensor<i8>
    stablehlo.return %2 : tensor<i8>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 2], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 1>} : (tensor<5x7xi8>, tensor<3x2xi32>, tensor<3x2x3xi8>) -> tensor<5x7xi8>
  return %3 : tensor<5x7xi8>
}
