func.func @main(%arg0: tensor<13xf8E4M3FNUZ>, %arg1: tensor<13xf8E4M3FNUZ>) -> tensor<13xf8E4M3FNUZ> {
  %0 = stablehlo.maximum %arg0, %arg1 : tensor<13xf8E4M3FNUZ>
  return %0 : tensor<13xf8E4M3FNUZ>
}
