module {
  func.func public @main(%arg0: tensor<1x1x1x1xi4>, %arg1: tensor<i4>) -> tensor<1x1x1x1xi4> {
    %0 = stablehlo.pad %arg0, %arg1, low = [0, 0, 1, 0], high = [0, 0, -1, 0], interior = [0, 0, 0, 0] : (tensor<1x1x1x1xi4>, tensor<i4>) -> tensor<1x1x1x1xi4>
    return %0 : tensor<1x1x1x1xi4>
  }
}
