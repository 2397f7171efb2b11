func.func @main(%arg0: tensor<3x17x5xbf16>) -> tensor<5x3x17xbf16> {
  %0 = stablehlo.transpose %arg0, dims = [2, 0, 1] : (tensor<3x17x5xbf16>) -> tensor<5x3x17xbf16>
  return %0 : tensor<5x3x17xbf16>
}
