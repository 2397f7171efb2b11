func.func @main(%arg0: tensor<15xf4E2M1FN>) -> tensor<15xf32> {
  %0 = stablehlo.convert %arg0 : (tensor<15xf4E2M1FN>) -> tensor<15xf32>
  return %0 : tensor<15xf32>
}
