func.func @main(%arg0: tensor<2x3x5xui16>) -> tensor<2x3x5xui16> {
  %0 = stablehlo.not %arg0 : tensor<2x3x5xui16>
  return %0 : tensor<2x3x5xui16>
}
