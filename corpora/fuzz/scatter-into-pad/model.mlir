module {
  func.func public @main(%arg0: tensor<2x2xi64>, %arg1: tensor<2x1x1xui8>, %arg2: tensor<128x1xui8>, %arg3: tensor<256x1xui8>, %arg4: tensor<ui8>) -> tensor<256x1xui8> {
    %0 = stablehlo.pad %arg2, %arg4, low = [128, 0], high = [0, 0], interior = [0, 0] : (tensor<128x1xui8>, tensor<ui8>) -> tensor<256x1xui8>
    %1:2 = "stablehlo.scatter"(%arg3, %0, %arg0, %arg1, %arg1) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 2], scatter_dims_to_operand_dims = [1, 0], index_vector_dim = 1>, unique_indices = true}> ({
    ^bb0(%arg5: tensor<ui8>, %arg6: tensor<ui8>, %arg7: tensor<ui8>, %arg8: tensor<ui8>):
      %2 = stablehlo.xor %arg5, %arg7 : tensor<ui8>
      %3 = stablehlo.or %arg6, %arg8 : tensor<ui8>
      stablehlo.return %2, %3 : tensor<ui8>, tensor<ui8>
    }) : (tensor<256x1xui8>, tensor<256x1xui8>, tensor<2x2xi64>, tensor<2x1x1xui8>, tensor<2x1x1xui8>) -> (tensor<256x1xui8>, tensor<256x1xui8>)
    return %1#1 : tensor<256x1xui8>
  }
}
