func.func @main(%arg0: tensor<3x5x7xbf16>, %arg1: tensor<2x1x4xbf16>, %arg2: tensor<ui32>, %arg3: tensor<ui32>, %arg4: tensor<ui32>) -> tensor<3x5x7xbf16> {
  %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2, %arg3, %arg4 : (tensor<3x5x7xbf16>, tensor<2x1x4xbf16>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> tensor<3x5x7xbf16>
  return %0 : tensor<3x5x7xbf16>
}
