func.func @main(%arg0: tensor<5x1xi1>) -> tensor<5x2x7xi1> {
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [0, 2] : (tensor<5x1xi1>) -> tensor<5x2x7xi1>
  return %0 : tensor<5x2x7xi1>
}
