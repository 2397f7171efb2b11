module {
  func.func public @main() -> tensor<1x2x2xi1> {
    %c = stablehlo.constant dense<[[[false, true], [false, false]]]> : tensor<1x2x2xi1>
    %c_0 = stablehlo.constant dense<[[[false, true], [true, false]]]> : tensor<1x2x2xi1>
    %0 = stablehlo.add %c, %c_0 : tensor<1x2x2xi1>
    return %0 : tensor<1x2x2xi1>
  }
}
