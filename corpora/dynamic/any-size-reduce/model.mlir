func.func @main(%arg0: tensor<?x5xui32>) -> tensor<5xui32> {
  %0 = stablehlo.constant dense<0> : tensor<ui32>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.xor across dimensions = [0] : (tensor<?x5xui32>, tensor<ui32>) -> tensor<5xui32>
  return %1 : tensor<5xui32>
}
