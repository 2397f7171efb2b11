func.func @main() -> tensor<2x3xi1> {
  %0 = stablehlo.constant dense<[[true, false, true], [false, false, true]]> : tensor<2x3xi1>
  return %0 : tensor<2x3xi1>
}
