module {
  func.func public @main(%arg0: tensor<2x1xi32>, %arg1: tensor<ui32>, %arg2: tensor<1x1xi32>, %arg3: tensor<ui32>) -> tensor<2x1xi32> {
    %0 = stablehlo.dynamic_update_slice %arg0, %arg2, %arg3, %arg1 : (tensor<2x1xi32>, tensor<1x1xi32>, tensor<ui32>, tensor<ui32>) -> tensor<2x1xi32>
    return %0 : tensor<2x1xi32>
  }
}
