func.func @main(%arg0: tensor<65xi8>, %arg1: tensor<65xi8>) -> tensor<65xi1> {
  %0 = stablehlo.compare LT, %arg0, %arg1 : (tensor<65xi8>, tensor<65xi8>) -> tensor<65xi1>
  return %0 : tensor<65xi1>
}
