func.func @main(%arg0: tensor<33xi16>) -> tensor<33xi16> {
  %0 = stablehlo.negate %arg0 : tensor<33xi16>
  return %0 : tensor<33xi16>
}
