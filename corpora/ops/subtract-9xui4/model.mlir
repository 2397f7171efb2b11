func.func @main(%arg0: tensor<9xui4>, %arg1: tensor<9xui4>) -> tensor<9xui4> {
  %0 = stablehlo.subtract %arg0, %arg1 : tensor<9xui4>
  return %0 : tensor<9xui4>
}
