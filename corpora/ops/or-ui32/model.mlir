func.func @main(%arg0: tensor<ui32>, %arg1: tensor<ui32>) -> tensor<ui32> {
  %0 = stablehlo.or %arg0, %arg1 : tensor<ui32>
  return %0 : tensor<ui32>
}
