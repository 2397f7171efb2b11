func.func @main(%arg0: tensor<3x4xi64>) -> tensor<0x4xi64> {
  %0 = stablehlo.slice %arg0 [2:2, 0:4] : (tensor<3x4xi64>) -> tensor<0x4xi64>
  return %0 : tensor<0x4xi64>
}
