func.func @main(%arg0: tensor<9xui32>, %arg1: tensor<9xui32>) -> tensor<9xui32> {
  %0 = stablehlo.power %arg0, %arg1 : tensor<9xui32>
  return %0 : tensor<9xui32>
}
