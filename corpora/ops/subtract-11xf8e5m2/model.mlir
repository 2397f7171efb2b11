func.func @main(%arg0: tensor<11xf8E5M2>, %arg1: tensor<11xf8E5M2>) -> tensor<11xf8E5M2> {
  %0 = stablehlo.subtract %arg0, %arg1 : tensor<11xf8E5M2>
  return %0 : tensor<11xf8E5M2>
}
