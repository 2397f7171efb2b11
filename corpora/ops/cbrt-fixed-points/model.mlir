func.func @main(%arg0: tensor<5xf32>) -> tensor<5xf32> {
  %0 = stablehlo.cbrt %arg0 : (tensor<5xf32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}
