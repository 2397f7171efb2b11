func.func @main(%arg0: tensor<33xi8>, %arg1: tensor<33xi8>) -> tensor<33xi8> {
  %0 = stablehlo.shift_left %arg0, %arg1 : tensor<33xi8>
  return %0 : tensor<33xi8>
}
