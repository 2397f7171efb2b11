func.func @main(%arg0: tensor<17xui64>, %arg1: tensor<17xui64>) -> tensor<17xui64> {
  %0 = stablehlo.subtract %arg0, %arg1 : tensor<17xui64>
  return %0 : tensor<17xui64>
}
