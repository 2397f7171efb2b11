func.func @main(%arg0: tensor<33xbf16>, %arg1: tensor<33xbf16>) -> tensor<33xi1> {
  %0 = stablehlo.compare LE, %arg0, %arg1 : (tensor<33xbf16>, tensor<33xbf16>) -> tensor<33xi1>
  return %0 : tensor<33xi1>
}
