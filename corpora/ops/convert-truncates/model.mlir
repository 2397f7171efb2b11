func.func @main(%arg0: tensor<33xf32>) -> tensor<33xi16> {
  %0 = stablehlo.convert %arg0 : (tensor<33xf32>) -> tensor<33xi16>
  return %0 : tensor<33xi16>
}
