func.func @main(%arg0: tensor<7x9xi1>) -> tensor<9x7xi1> {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<7x9xi1>) -> tensor<9x7xi1>
  return %0 : tensor<9x7xi1>
}
