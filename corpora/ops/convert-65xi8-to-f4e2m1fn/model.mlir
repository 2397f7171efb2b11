func.func @main(%arg0: tensor<65xi8>) -> tensor<65xf4E2M1FN> {
  %0 = stablehlo.convert %arg0 : (tensor<65xi8>) -> tensor<65xf4E2M1FN>
  return %0 : tensor<65xf4E2M1FN>
}
