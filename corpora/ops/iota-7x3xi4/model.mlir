func.func @main() -> tensor<7x3xi4> {
  %0 = stablehlo.iota dim = 0 : tensor<7x3xi4>
  return %0 : tensor<7x3xi4>
}
