func.func @main(%arg0: tensor<5x3xi64>, %arg1: tensor<5x3xi64>) -> tensor<5x3xi64> {
  %0 = stablehlo.and %arg0, %arg1 : tensor<5x3xi64>
  return %0 : tensor<5x3xi64>
}
