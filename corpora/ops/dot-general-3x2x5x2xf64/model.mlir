func.func @main(%arg0: tensor<3x2x5x2xf64>, %arg1: tensor<2x2x3x3xf64>) -> tensor<2x5x3xf64> {
  %0 = stablehlo.dot_general %arg0, %arg1, batching_dims = [1] x [1], contracting_dims = [0, 3] x [3, 0] : (tensor<3x2x5x2xf64>, tensor<2x2x3x3xf64>) -> tensor<2x5x3xf64>
  return %0 : tensor<2x5x3xf64>
}
