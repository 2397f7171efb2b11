func.func @main(%arg0: tensor<17x33xi8>, %arg1: tensor<33x9xi8>) -> tensor<17x9xi32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<17x33xi8>, tensor<33x9xi8>) -> tensor<17x9xi32>
  return %0 : tensor<17x9xi32>
}
