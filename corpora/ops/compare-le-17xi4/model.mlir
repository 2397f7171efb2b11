func.func @main(%arg0: tensor<17xi4>, %arg1: tensor<17xi4>) -> tensor<17xi1> {
  %0 = stablehlo.compare LE, %arg0, %arg1 : (tensor<17xi4>, tensor<17xi4>) -> tensor<17xi1>
  return %0 : tensor<17xi1>
}
