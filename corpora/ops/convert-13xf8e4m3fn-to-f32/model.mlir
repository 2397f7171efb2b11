func.func @main(%arg0: tensor<13xf8E4M3FN>) -> tensor<13xf32> {
  %0 = stablehlo.convert %arg0 : (tensor<13xf8E4M3FN>) -> tensor<13xf32>
  return %0 : tensor<13xf32>
}
