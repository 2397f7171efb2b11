func.func @main(%arg0: tensor<33xi4>) -> tensor<33xi4> {
  %0 = stablehlo.reverse %arg0, dims = [0] : (tensor<33xi4>) -> tensor<33xi4>
  return %0 : tensor<33xi4>
}
