func.func @main(%arg0: tensor<3x5xi32>, %arg1: tensor<i32>) -> tensor<8x11xi32> {
  %0 = stablehlo.pad %arg0, %arg1, low = [1, 0], high = [0, 2], interior = [2, 1] : (tensor<3x5xi32>, tensor<i32>) -> tensor<8x11xi32>
  return %0 : tensor<8x11xi32>
}
