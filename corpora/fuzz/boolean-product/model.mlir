module {
  func.func public @main(%arg0: tensor<6x8x2xi1>, %arg1: tensor<6x2x8xi1>) -> tensor<6x8x8xi1> {
    %0 = stablehlo.dot_general %arg0, %arg1, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<6x8x2xi1>, tensor<6x2x8xi1>) -> tensor<6x8x8xi1>
    return %0 : tensor<6x8x8xi1>
  }
}
