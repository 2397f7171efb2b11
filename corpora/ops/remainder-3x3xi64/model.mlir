func.func @main(%arg0: tensor<3x3xi64>, %arg1: tensor<3x3xi64>) -> tensor<3x3xi64> {
  %0 = stablehlo.remainder %arg0, %arg1 : tensor<3x3xi64>
  return %0 : tensor<3x3xi64>
}
