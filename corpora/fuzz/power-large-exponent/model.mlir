module {
  func.func public @main(%arg0: tensor<1x1xui32>, %arg1: tensor<1x1xui32>) -> tensor<1x1xui32> {
    %0 = stablehlo.power %arg1, %arg0 : tensor<1x1xui32>
    return %0 : tensor<1x1xui32>
  }
}
