func.func @main(%arg0: tensor<65xui8>, %arg1: tensor<65xui8>) -> tensor<65xui8> {
  %0 = stablehlo.maximum %arg0, %arg1 : tensor<65xui8>
  return %0 : tensor<65xui8>
}
