func.func @main(%arg0: tensor<65xf32>) -> tensor<65xf32> {
  %0 = stablehlo.round_nearest_afz %arg0 : tensor<65xf32>
  return %0 : tensor<65xf32>
}
