func.func @main(%arg0: tensor<5x13xui8>, %arg1: tensor<3x13xui8>) -> tensor<5x3xui32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [1] : (tensor<5x13xui8>, tensor<3x13xui8>) -> tensor<5x3xui32>
  return %0 : tensor<5x3xui32>
}
