func.func @main(%arg0: tensor<17xf16>) -> tensor<17xf16> {
  %0 = stablehlo.sqrt %arg0 : tensor<17xf16>
  return %0 : tensor<17xf16>
}
