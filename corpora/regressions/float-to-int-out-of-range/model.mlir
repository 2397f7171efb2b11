func.func @main(%arg0: tensor<6xf32>) -> tensor<6xi32> {
  %0 = stablehlo.convert %arg0 : (tensor<6xf32>) -> tensor<6xi32>
  return %0 : tensor<6xi32>
}
