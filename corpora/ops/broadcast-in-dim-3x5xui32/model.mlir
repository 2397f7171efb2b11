func.func @main(%arg0: tensor<3x5xui32>) -> tensor<5x2x3xui32> {
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [2, 0] : (tensor<3x5xui32>) -> tensor<5x2x3xui32>
  return %0 : tensor<5x2x3xui32>
}
