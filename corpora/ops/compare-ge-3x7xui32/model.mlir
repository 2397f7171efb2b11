func.func @main(%arg0: tensor<3x7xui32>, %arg1: tensor<3x7xui32>) -> tensor<3x7xi1> {
  %0 = stablehlo.compare GE, %arg0, %arg1 : (tensor<3x7xui32>, tensor<3x7xui32>) -> tensor<3x7xi1>
  return %0 : tensor<3x7xi1>
}
