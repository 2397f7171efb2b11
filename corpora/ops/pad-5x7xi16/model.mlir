func.func @main(%arg0: tensor<5x7xi16>, %arg1: tensor<i16>) -> tensor<6x8xi16> {
  %0 = stablehlo.pad %arg0, %arg1, low = [-1, -3], high = [2, -2], interior = [0, 1] : (tensor<5x7xi16>, tensor<i16>) -> tensor<6x8xi16>
  return %0 : tensor<6x8xi16>
}
