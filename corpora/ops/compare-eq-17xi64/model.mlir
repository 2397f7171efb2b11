func.func @main(%arg0: tensor<17xi64>, %arg1: tensor<17xi64>) -> tensor<17xi1> {
  %0 = stablehlo.compare EQ, %arg0, %arg1 : (tensor<17xi64>, tensor<17xi64>) -> tensor<17xi1>
  return %0 : tensor<17xi1>
}
