func.func @main(%arg0: tensor<7x9xui64>) -> tensor<9xui64> {
  %0 = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.minimum across dimensions = [0] : (tensor<7x9xui64>, tensor<ui64>) -> tensor<9xui64>
  return %1 : tensor<9xui64>
}
