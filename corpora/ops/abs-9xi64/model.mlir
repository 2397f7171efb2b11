func.func @main(%arg0: tensor<9xi64>) -> tensor<9xi64> {
  %0 = stablehlo.abs %arg0 : tensor<9xi64>
  return %0 : tensor<9xi64>
}
