func.func @main(%arg0: tensor<17xi1>, %arg1: tensor<16xi1>) -> tensor<33xi1> {
  %0 = stablehlo.concatenate %arg0, %arg1, dim = 0 : (tensor<17xi1>, tensor<16xi1>) -> tensor<33xi1>
  return %0 : tensor<33xi1>
}
