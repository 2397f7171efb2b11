func.func @main(%arg0: tensor<11xf8E3M4>, %arg1: tensor<11xf8E3M4>) -> tensor<11xf8E3M4> {
  %0 = stablehlo.minimum %arg0, %arg1 : tensor<11xf8E3M4>
  return %0 : tensor<11xf8E3M4>
}
