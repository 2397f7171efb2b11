func.func @main(%arg0: tensor<1xi32>, %arg1: tensor<4x1xi32>) -> tensor<1xi32> {
  %0 = stablehlo.constant dense<> : tensor<4x0xi32>
  %4 = "stablehlo.scatter"(%arg0, %0, %arg1) ({
  ^bb0(%1: tensor<i32>, %2: tensor<i32>):
    %3 = stablehlo.add %1, %2 : tensor<i32>
    stablehlo.return %3 : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], index_vector_dim = 1>} : (tensor<1xi32>, tensor<4x0xi32>, tensor<4x1xi32>) -> tensor<1xi32>
  return %4 : tensor<1xi32>
}
