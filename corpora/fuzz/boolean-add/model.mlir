module {
  func.func public @main(%arg0: tensor<1xi1>, %arg1: tensor<1xi1>) -> tensor<1xi1> {
    %0 = stablehlo.add %arg0, %arg1 : tensor<1xi1>
    return %0 : tensor<1xi1>
  }
}
