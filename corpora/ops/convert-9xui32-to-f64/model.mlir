func.func @main(%arg0: tensor<9xui32>) -> tensor<9xf64> {
  %0 = stablehlo.convert %arg0 : (tensor<9xui32>) -> tensor<9xf64>
  return %0 : tensor<9xf64>
}
