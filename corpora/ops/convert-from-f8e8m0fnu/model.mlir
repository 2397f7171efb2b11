func.func @main(%arg0: tensor<13xf8E8M0FNU>) -> tensor<13xf32> {
  %0 = stablehlo.convert %arg0 : (tensor<13xf8E8M0FNU>) -> tensor<13xf32>
  return %0 : tensor<13xf32>
}
