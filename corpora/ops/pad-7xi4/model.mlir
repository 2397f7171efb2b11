func.func @main(%arg0: tensor<7xi4>, %arg1: tensor<i4>) -> tensor<16xi4> {
  %0 = stablehlo.pad %arg0, %arg1, low = [1], high = [2], interior = [1] : (tensor<7xi4>, tensor<i4>) -> tensor<16xi4>
  return %0 : tensor<16xi4>
}
