module {
  func.func public @main() -> tensor<1x1xi1> {
    %cst = stablehlo.constant dense<0.000000e+00> : tensor<1x1xf32>
    %0 = stablehlo.compare LT, %cst, %cst : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x1xi1>
    %c = stablehlo.constant dense<true> : tensor<1x1xi1>
    %1 = stablehlo.clamp %c, %c, %0 : tensor<1x1xi1>
    return %1 : tensor<1x1xi1>
  }
}
