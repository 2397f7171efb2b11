func.func @main(%arg0: tensor<6xf32>) -> tensor<6xf32> {
  %0 = stablehlo.constant dense<10.0> : tensor<6xf32>
  %1 = stablehlo.divide %arg0, %0 : tensor<6xf32>
  return %1 : tensor<6xf32>
}
