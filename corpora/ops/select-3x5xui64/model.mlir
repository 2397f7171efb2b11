func.func @main(%arg0: tensor<i1>, %arg1: tensor<3x5xui64>, %arg2: tensor<3x5xui64>) -> tensor<3x5xui64> {
  %0 = stablehlo.select %arg0, %arg1, %arg2 : (tensor<i1>, tensor<3x5xui64>, tensor<3x5xui64>) -> tensor<3x5xui64>
  return %0 : tensor<3x5xui64>
}
