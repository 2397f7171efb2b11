module {
  func.func public @main(%arg0: tensor<1x1xi4>, %arg1: tensor<1x1xi4>) -> tensor<1x1xi8> {
    %0 = stablehlo.shift_left %arg0, %arg1 : tensor<1x1xi4>
    %1 = stablehlo.convert %0 : (tensor<1x1xi4>) -> tensor<1x1xi8>
    return %1 : tensor<1x1xi8>
  }
}
