func.func @main(%arg0: tensor<9xui64>) -> tensor<9xui64> {
  %0 = stablehlo.popcnt %arg0 : tensor<9xui64>
  return %0 : tensor<9xui64>
}
