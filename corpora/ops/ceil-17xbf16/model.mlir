func.func @main(%arg0: tensor<17xbf16>) -> tensor<17xbf16> {
  %0 = stablehlo.ceil %arg0 : tensor<17xbf16>
  return %0 : tensor<17xbf16>
}
