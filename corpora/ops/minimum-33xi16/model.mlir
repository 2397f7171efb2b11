func.func @main(%arg0: tensor<33xi16>, %arg1: tensor<33xi16>) -> tensor<33xi16> {
  %0 = stablehlo.minimum %arg0, %arg1 : tensor<33xi16>
  return %0 : tensor<33xi16>
}
