func.func @main(%arg0: tensor<17xf32>) -> tensor<17xi32> {
  %0 = stablehlo.convert %arg0 : (tensor<17xf32>) -> tensor<17xi32>
  return %0 : tensor<17xi32>
}
