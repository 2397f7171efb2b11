func.func @main(%arg0: tensor<9xf64>) -> tensor<9xui64> {
  %0 = stablehlo.convert %arg0 : (tensor<9xf64>) -> tensor<9xui64>
  return %0 : tensor<9xui64>
}
