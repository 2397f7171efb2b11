func.func @main(%arg0: tensor<2x1x3x1x2x3xi16>, %arg1: tensor<2x1x3x1x2x3xi16>) -> tensor<2x1x3x1x2x3xi16> {
  %0 = stablehlo.subtract %arg0, %arg1 : tensor<2x1x3x1x2x3xi16>
  return %0 : tensor<2x1x3x1x2x3xi16>
}
