func.func @main(%arg0: tensor<33xbf16>, %arg1: tensor<33xbf16>) -> tensor<33xbf16> {
  %0 = stablehlo.multiply %arg0, %arg1 : tensor<33xbf16>
  return %0 : tensor<33xbf16>
}
