func.func @main(%arg0: tensor<17x5xf16>, %arg1: tensor<17x9xf16>) -> tensor<5x9xf16> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0] : (tensor<17x5xf16>, tensor<17x9xf16>) -> tensor<5x9xf16>
  return %0 : tensor<5x9xf16>
}
