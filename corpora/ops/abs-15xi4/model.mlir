func.func @main(%arg0: tensor<15xi4>) -> tensor<15xi4> {
  %0 = stablehlo.abs %arg0 : tensor<15xi4>
  return %0 : tensor<15xi4>
}
