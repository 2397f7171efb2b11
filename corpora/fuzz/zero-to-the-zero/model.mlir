module {
  func.func public @main(%arg0: tensor<1x1xf32>, %arg1: tensor<1x1xf32>) -> tensor<1x1xf32> {
    %0 = stablehlo.power %arg0, %arg1 : tensor<1x1xf32>
    return %0 : tensor<1x1xf32>
  }
}
