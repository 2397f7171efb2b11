func.func @main(%arg0: tensor<0x3xi64>, %arg1: tensor<i64>) -> tensor<2x4xi64> {
  %0 = stablehlo.pad %arg0, %arg1, low = [1, 0], high = [1, 1], interior = [3, 0] : (tensor<0x3xi64>, tensor<i64>) -> tensor<2x4xi64>
  return %0 : tensor<2x4xi64>
}
