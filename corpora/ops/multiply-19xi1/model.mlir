func.func @main(%arg0: tensor<19xi1>, %arg1: tensor<19xi1>) -> tensor<19xi1> {
  %0 = stablehlo.multiply %arg0, %arg1 : tensor<19xi1>
  return %0 : tensor<19xi1>
}
