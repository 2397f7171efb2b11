module {
  func.func public @main(%arg0: tensor<2xi4>, %arg1: tensor<2xi4>, %arg2: tensor<1x2xi4>, %arg3: tensor<1x2x1xi32>, %arg4: tensor<1x2xi4>) -> tensor<2xi4> {
    %0:2 = "stablehlo.scatter"(%arg0, %arg1, %arg3, %arg4, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2>}> ({
    ^bb0(%arg5: tensor<i4>, %arg6: tensor<i4>, %arg7: tensor<i4>, %arg8: tensor<i4>):
      %1 = stablehlo.and %arg5, %arg7 : tensor<i4>
      %2 = stablehlo.and %arg6, %arg8 : tensor<i4>
      stablehlo.return %1, %2 : tensor<i4>, tensor<i4>
    }) : (tensor<2xi4>, tensor<2xi4>, tensor<1x2x1xi32>, tensor<1x2xi4>, tensor<1x2xi4>) -> (tensor<2xi4>, tensor<2xi4>)
    return %0#1 : tensor<2xi4>
  }
}
