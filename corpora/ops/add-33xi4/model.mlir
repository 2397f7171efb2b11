func.func @main(%arg0: tensor<33xi4>, %arg1: tensor<33xi4>) -> tensor<33xi4> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<33xi4>
  return %0 : tensor<33xi4>
}
