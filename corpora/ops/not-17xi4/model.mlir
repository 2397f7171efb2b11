func.func @main(%arg0: tensor<17xi4>) -> tensor<17xi4> {
  %0 = stablehlo.not %arg0 : tensor<17xi4>
  return %0 : tensor<17xi4>
}
