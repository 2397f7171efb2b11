func.func @main(%arg0: tensor<9xi64>, %arg1: tensor<9xi64>) -> tensor<9xi64> {
  %0 = stablehlo.shift_left %arg0, %arg1 : tensor<9xi64>
  return %0 : tensor<9xi64>
}
