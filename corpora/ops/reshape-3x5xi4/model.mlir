func.func @main(%arg0: tensor<3x5xi4>) -> tensor<5x3xi4> {
  %0 = stablehlo.reshape %arg0 : (tensor<3x5xi4>) -> tensor<5x3xi4>
  return %0 : tensor<5x3xi4>
}
