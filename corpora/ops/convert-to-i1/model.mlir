func.func @main(%arg0: tensor<8xi32>) -> tensor<8xi1> {
  %0 = stablehlo.convert %arg0 : (tensor<8xi32>) -> tensor<8xi1>
  return %0 : tensor<8xi1>
}
