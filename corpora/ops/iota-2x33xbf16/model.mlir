func.func @main() -> tensor<2x33xbf16> {
  %0 = stablehlo.iota dim = 1 : tensor<2x33xbf16>
  return %0 : tensor<2x33xbf16>
}
