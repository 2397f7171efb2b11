func.func @main(%arg0: tensor<0x3xi32>, %arg1: tensor<0x3xi32>) -> tensor<0x3xi32> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<0x3xi32>
  return %0 : tensor<0x3xi32>
}
