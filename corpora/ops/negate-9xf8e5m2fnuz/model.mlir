func.func @main(%arg0: tensor<9xf8E5M2FNUZ>) -> tensor<9xf8E5M2FNUZ> {
  %0 = stablehlo.negate %arg0 : tensor<9xf8E5M2FNUZ>
  return %0 : tensor<9xf8E5M2FNUZ>
}
