func.func @main(%arg0: tensor<17xui4>, %arg1: tensor<17xui4>) -> tensor<17xui4> {
  %0 = stablehlo.minimum %arg0, %arg1 : tensor<17xui4>
  return %0 : tensor<17xui4>
}
