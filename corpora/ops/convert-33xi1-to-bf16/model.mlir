func.func @main(%arg0: tensor<33xi1>) -> tensor<33xbf16> {
  %0 = stablehlo.convert %arg0 : (tensor<33xi1>) -> tensor<33xbf16>
  return %0 : tensor<33xbf16>
}
