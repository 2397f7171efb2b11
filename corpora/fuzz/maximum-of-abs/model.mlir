module {
  func.func public @main(%arg0: tensor<1x1x1xi32>, %arg1: tensor<1x1x1xi32>) -> tensor<1x1x1xi32> {
    %0 = stablehlo.abs %arg0 : tensor<1x1x1xi32>
    %1 = stablehlo.maximum %arg1, %0 : tensor<1x1x1xi32>
    return %1 : tensor<1x1x1xi32>
  }
}
