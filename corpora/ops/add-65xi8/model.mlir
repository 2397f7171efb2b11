func.func @main(%arg0: tensor<65xi8>, %arg1: tensor<65xi8>) -> tensor<65xi8> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<65xi8>
  return %0 : tensor<65xi8>
}
