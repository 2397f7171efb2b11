func.func @main(%arg0: tensor<65xi1>, %arg1: tensor<65xi1>) -> tensor<65xi1> {
  %0 = stablehlo.or %arg0, %arg1 : tensor<65xi1>
  return %0 : tensor<65xi1>
}
