func.func @main(%arg0: tensor<5x7xi4>) -> tensor<3x3xi4> {
  %0 = stablehlo.slice %arg0 [1:4, 3:6] : (tensor<5x7xi4>) -> tensor<3x3xi4>
  return %0 : tensor<3x3xi4>
}
