func.func @main(%arg0: tensor<9xi1>, %arg1: tensor<9xi1>) -> tensor<9xi1> {
  %0 = stablehlo.maximum %arg0, %arg1 : tensor<9xi1>
  return %0 : tensor<9xi1>
}
