func.func @main(%arg0: tensor<17xi32>) -> tensor<17xi32> {
  %0 = stablehlo.sign %arg0 : tensor<17xi32>
  return %0 : tensor<17xi32>
}
