func.func @main(%arg0: tensor<33x65xi8>) -> tensor<65x33xi8> {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<33x65xi8>) -> tensor<65x33xi8>
  return %0 : tensor<65x33xi8>
}
