func.func @main(%arg0: tensor<33xui8>) -> tensor<33xf16> {
  %0 = stablehlo.convert %arg0 : (tensor<33xui8>) -> tensor<33xf16>
  return %0 : tensor<33xf16>
}
