func.func @main(%arg0: tensor<17xi32>, %arg1: tensor<17xi32>) -> tensor<17xi32> {
  %0 = stablehlo.shift_right_arithmetic %arg0, %arg1 : tensor<17xi32>
  return %0 : tensor<17xi32>
}
