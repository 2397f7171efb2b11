func.func @main(%arg0: tensor<65xi1>, %arg1: tensor<65xi8>, %arg2: tensor<65xi8>) -> tensor<65xi8> {
  %0 = stablehlo.select %arg0, %arg1, %arg2 : (tensor<65xi1>, tensor<65xi8>, tensor<65xi8>) -> tensor<65xi8>
  return %0 : tensor<65xi8>
}
