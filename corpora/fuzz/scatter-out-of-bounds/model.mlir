module {
  func.func @main(%arg0: tensor<2x2xi32>, %arg1: tensor<1x2xi32>, %arg2: tensor<1xi32>) -> tensor<2x2xi32> {
    %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [0, 1], index_vector_dim = 1>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>):
      stablehlo.return %arg4 : tensor<i32>
    }) : (tensor<2x2xi32>, tensor<1x2xi32>, tensor<1xi32>) -> tensor<2x2xi32>
    return %0 : tensor<2x2xi32>
  }
}
