func.func @main(%arg0: tensor<3xi4>, %arg1: tensor<5xi4>, %arg2: tensor<1xi4>) -> tensor<9xi4> {
  %0 = stablehlo.concatenate %arg0, %arg1, %arg2, dim = 0 : (tensor<3xi4>, tensor<5xi4>, tensor<1xi4>) -> tensor<9xi4>
  return %0 : tensor<9xi4>
}
