func.func @main(%arg0: tensor<33xi4>) -> tensor<33xi4> {
  %0 = stablehlo.sign %arg0 : tensor<33xi4>
  return %0 : tensor<33xi4>
}
