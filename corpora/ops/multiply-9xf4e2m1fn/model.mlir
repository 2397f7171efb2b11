func.func @main(%arg0: tensor<9xf4E2M1FN>, %arg1: tensor<9xf4E2M1FN>) -> tensor<9xf4E2M1FN> {
  %0 = stablehlo.multiply %arg0, %arg1 : tensor<9xf4E2M1FN>
  return %0 : tensor<9xf4E2M1FN>
}
