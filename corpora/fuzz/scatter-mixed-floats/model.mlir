module {
  func.func public @main(%arg0: tensor<1xi64>, %arg1: tensor<1xf8E4M3FN>, %arg2: tensor<1xf32>, %arg3: tensor<1xf8E4M3FN>, %arg4: tensor<1xf32>) -> tensor<1xf32> {
    %0:2 = "stablehlo.scatter"(%arg1, %arg2, %arg0, %arg3, %arg4) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
    ^bb0(%arg5: tensor<f8E4M3FN>, %arg6: tensor<f32>, %arg7: tensor<f8E4M3FN>, %arg8: tensor<f32>):
      stablehlo.return %arg7, %arg8 : tensor<f8E4M3FN>, tensor<f32>
    }) : (tensor<1xf8E4M3FN>, tensor<1xf32>, tensor<1xi64>, tensor<1xf8E4M3FN>, tensor<1xf32>) -> (tensor<1xf8E4M3FN>, tensor<1xf32>)
    return %0#1 : tensor<1xf32>
  }
}
