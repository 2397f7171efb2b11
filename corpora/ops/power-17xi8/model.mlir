func.func @main(%arg0: tensor<17xi8>, %arg1: tensor<17xi8>) -> tensor<17xi8> {
  %0 = stablehlo.power %arg0, %arg1 : tensor<17xi8>
  return %0 : tensor<17xi8>
}
