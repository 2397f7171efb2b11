module {
  func.func public @main(%arg0: tensor<1xi32>, %arg1: tensor<1xi32>, %arg2: tensor<1xi32>) -> tensor<1xi32> {
    %0 = stablehlo.negate %arg1 : tensor<1xi32>
    %1 = stablehlo.maximum %arg2, %0 : tensor<1xi32>
    %2 = stablehlo.maximum %1, %arg0 : tensor<1xi32>
    return %2 : tensor<1xi32>
  }
}
