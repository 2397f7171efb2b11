func.func @main(%arg0: tensor<33xf32>) -> tensor<33xf32> {
  %0 = stablehlo.sqrt %arg0 : tensor<33xf32>
  return %0 : tensor<33xf32>
}
