func.func @main(%arg0: tensor<3x5x7xbf16>, %arg1: tensor<ui32>, %arg2: tensor<ui32>, %arg3: tensor<ui32>) -> tensor<2x1x4xbf16> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, %arg2, %arg3, sizes = [2, 1, 4] : (tensor<3x5x7xbf16>, tensor<ui32>, tensor<ui32>, tensor<ui32>) -> tensor<2x1x4xbf16>
  return %0 : tensor<2x1x4xbf16>
}
