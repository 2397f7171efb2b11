module {
  func.func public @main(%arg0: tensor<ui64>, %arg1: tensor<ui64>, %arg2: tensor<2x1xi32>) -> tensor<1x1xi32> {
    %0 = stablehlo.dynamic_slice %arg2, %arg0, %arg1, sizes = [1, 1] : (tensor<2x1xi32>, tensor<ui64>, tensor<ui64>) -> tensor<1x1xi32>
    return %0 : tensor<1x1xi32>
  }
}
