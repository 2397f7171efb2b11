func.func @main(%arg0: tensor<ui32>, %arg1: tensor<17xui32>, %arg2: tensor<ui32>) -> tensor<17xui32> {
  %0 = stablehlo.clamp %arg0, %arg1, %arg2 : (tensor<ui32>, tensor<17xui32>, tensor<ui32>) -> tensor<17xui32>
  return %0 : tensor<17xui32>
}
