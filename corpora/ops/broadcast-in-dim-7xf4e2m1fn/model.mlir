func.func @main(%arg0: tensor<7xf4E2M1FN>) -> tensor<7x3xf4E2M1FN> {
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<7xf4E2M1FN>) -> tensor<7x3xf4E2M1FN>
  return %0 : tensor<7x3xf4E2M1FN>
}
