func.func @main(%arg0: tensor<17xui4>, %arg1: tensor<17xui4>) -> tensor<17xi1> {
  %0 = stablehlo.compare NE, %arg0, %arg1 : (tensor<17xui4>, tensor<17xui4>) -> tensor<17xi1>
  return %0 : tensor<17xi1>
}
