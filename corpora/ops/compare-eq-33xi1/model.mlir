func.func @main(%arg0: tensor<33xi1>, %arg1: tensor<33xi1>) -> tensor<33xi1> {
  %0 = stablehlo.compare EQ, %arg0, %arg1 : (tensor<33xi1>, tensor<33xi1>) -> tensor<33xi1>
  return %0 : tensor<33xi1>
}
