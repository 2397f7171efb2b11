func.func @main(%arg0: tensor<6xf32>, %arg1: tensor<6xf32>) -> tensor<6xi1> {
  %0 = stablehlo.compare LT, %arg0, %arg1, TOTALORDER : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xi1>
  return %0 : tensor<6xi1>
}
