func.func @main(%arg0: tensor<15xi4>, %arg1: tensor<15xi4>) -> tensor<15xi4> {
  %0 = stablehlo.divide %arg0, %arg1 : tensor<15xi4>
  return %0 : tensor<15xi4>
}
