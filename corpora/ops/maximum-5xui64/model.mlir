func.func @main(%arg0: tensor<5xui64>, %arg1: tensor<5xui64>) -> tensor<5xui64> {
  %0 = stablehlo.maximum %arg0, %arg1 : tensor<5xui64>
  return %0 : tensor<5xui64>
}
