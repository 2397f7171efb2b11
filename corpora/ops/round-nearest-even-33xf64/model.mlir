func.func @main(%arg0: tensor<33xf64>) -> tensor<33xf64> {
  %0 = stablehlo.round_nearest_even %arg0 : tensor<33xf64>
  return %0 : tensor<33xf64>
}
