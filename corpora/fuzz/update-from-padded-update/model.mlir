module {
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<ui32>, %arg2: tensor<ui32>, %arg3: tensor<ui32>, %arg4: tensor<ui32>, %arg5: tensor<ui32>, %arg6: tensor<ui32>, %arg7: tensor<8x3x1xi32>, %arg8: tensor<8x4x2xi32>) -> tensor<2x4x3xi32> {
    %0 = stablehlo.dynamic_update_slice %arg8, %arg7, %arg1, %arg2, %arg3 : (tensor<8x4x2xi32>, tensor<8x3x1xi32>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> tensor<8x4x2xi32>
    %1 = stablehlo.reshape %arg7 : (tensor<8x3x1xi32>) -> tensor<2x4x3xi32>
    %2 = stablehlo.pad %0, %arg0, low = [-4, -1, 0], high = [-2, 0, 1], interior = [0, 0, 0] : (tensor<8x4x2xi32>, tensor<i32>) -> tensor<2x3x3xi32>
    %3 = stablehlo.dynamic_update_slice %1, %2, %arg4, %arg5, %arg6 : (tensor<2x4x3xi32>, tensor<2x3x3xi32>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> tensor<2x4x3xi32>
    return %3 : tensor<2x4x3xi32>
  }
}
