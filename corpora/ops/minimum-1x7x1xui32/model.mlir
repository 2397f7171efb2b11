func.func @main(%arg0: tensor<1x7x1xui32>, %arg1: tensor<1x7x1xui32>) -> tensor<1x7x1xui32> {
  %0 = stablehlo.minimum %arg0, %arg1 : tensor<1x7x1xui32>
  return %0 : tensor<1x7x1xui32>
}
