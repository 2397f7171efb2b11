func.func @main(%arg0: tensor<257xf32>, %arg1: tensor<257xf32>) -> tensor<257xf32> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<257xf32>
  return %0 : tensor<257xf32>
}
