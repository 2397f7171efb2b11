func.func @main(%arg0: tensor<i8>) -> tensor<3x17xi8> {
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [] : (tensor<i8>) -> tensor<3x17xi8>
  return %0 : tensor<3x17xi8>
}
