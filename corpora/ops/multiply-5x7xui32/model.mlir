func.func @main(%arg0: tensor<5x7xui32>, %arg1: tensor<5x7xui32>) -> tensor<5x7xui32> {
  %0 = stablehlo.multiply %arg0, %arg1 : tensor<5x7xui32>
  return %0 : tensor<5x7xui32>
}
