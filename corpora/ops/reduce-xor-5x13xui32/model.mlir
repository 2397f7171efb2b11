func.func @main(%arg0: tensor<5x13xui32>) -> tensor<ui32> {
  %0 = stablehlo.constant dense<0> : tensor<ui32>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.xor across dimensions = [0, 1] : (tensor<5x13xui32>, tensor<ui32>) -> tensor<ui32>
  return %1 : tensor<ui32>
}
