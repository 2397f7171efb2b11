func.func @main(%arg0: tensor<33xui8>, %arg1: tensor<33xui8>) -> tensor<33xui8> {
  %0 = stablehlo.shift_right_arithmetic %arg0, %arg1 : tensor<33xui8>
  return %0 : tensor<33xui8>
}
