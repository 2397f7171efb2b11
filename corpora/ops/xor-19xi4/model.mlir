func.func @main(%arg0: tensor<19xi4>, %arg1: tensor<19xi4>) -> tensor<19xi4> {
  %0 = stablehlo.xor %arg0, %arg1 : tensor<19xi4>
  return %0 : tensor<19xi4>
}
