func.func @main(%arg0: tensor<2x1xi32>, %arg1: tensor<2xf32>, %arg2: tensor<2xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %0 = stablehlo.constant dense<0.0> : tensor<5xf32>
  %5:2 = "stablehlo.scatter"(%0, %0, %arg0, %arg1, %arg2) ({
  ^bb0(%1: tensor<f32>, %2: tensor<f32>, %3: tensor<f32>, %4: tensor<f32>):
    stablehlo.return %3, %4 : tensor<f32>, tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = true} : (tensor<5xf32>, tensor<5xf32>, tensor<2x1xi32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<5xf32>, tensor<5xf32>)
  return %5#0, %5#1 : tensor<5xf32>, tensor<5xf32>
}
