func.func @main(%arg0: tensor<7xi16>, %arg1: tensor<9xi16>) -> tensor<7x9xi16> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [] x [] : (tensor<7xi16>, tensor<9xi16>) -> tensor<7x9xi16>
  return %0 : tensor<7x9xi16>
}
