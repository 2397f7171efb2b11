func.func @main(%arg0: tensor<5x7xui4>) -> tensor<7x5xui4> {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<5x7xui4>) -> tensor<7x5xui4>
  return %0 : tensor<7x5xui4>
}
