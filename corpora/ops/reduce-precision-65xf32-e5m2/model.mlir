func.func @main(%arg0: tensor<65xf32>) -> tensor<65xf32> {
  %0 = stablehlo.reduce_precision %arg0, format = e5m2 : (tensor<65xf32>) -> tensor<65xf32>
  return %0 : tensor<65xf32>
}
