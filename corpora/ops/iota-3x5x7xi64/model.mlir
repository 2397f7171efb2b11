func.func @main() -> tensor<3x5x7xi64> {
  %0 = stablehlo.iota dim = 1 : tensor<3x5x7xi64>
  return %0 : tensor<3x5x7xi64>
}
