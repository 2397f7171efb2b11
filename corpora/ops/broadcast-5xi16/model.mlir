func.func @main(%arg0: tensor<5xi16>) -> tensor<2x3x5xi16> {
  %0 = stablehlo.broadcast %arg0, sizes = [2, 3] : (tensor<5xi16>) -> tensor<2x3x5xi16>
  return %0 : tensor<2x3x5xi16>
}
