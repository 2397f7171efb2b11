func.func @main(%arg0: tensor<17xf16>) -> tensor<17xf16> {
  %0 = stablehlo.abs %arg0 : tensor<17xf16>
  return %0 : tensor<17xf16>
}
