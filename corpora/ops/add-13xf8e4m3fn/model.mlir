func.func @main(%arg0: tensor<13xf8E4M3FN>, %arg1: tensor<13xf8E4M3FN>) -> tensor<13xf8E4M3FN> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<13xf8E4M3FN>
  return %0 : tensor<13xf8E4M3FN>
}
