func.func @main(%arg0: tensor<17xi4>, %arg1: tensor<17xi4>) -> tensor<17xi4> {
  %0 = stablehlo.shift_right_arithmetic %arg0, %arg1 : tensor<17xi4>
  return %0 : tensor<17xi4>
}
