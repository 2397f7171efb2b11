func.func @main(%arg0: tensor<17xi1>, %arg1: tensor<17xi1>) -> tensor<17xi1> {
  %0 = stablehlo.xor %arg0, %arg1 : tensor<17xi1>
  return %0 : tensor<17xi1>
}
