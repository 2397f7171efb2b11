func.func @main(%arg0: tensor<9xf64>) -> tensor<9xf64> {
  %0 = stablehlo.sign %arg0 : tensor<9xf64>
  return %0 : tensor<9xf64>
}
