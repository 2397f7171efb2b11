func.func @main(%arg0: tensor<17xi16>) -> tensor<17xcomplex<f32>> {
  %0 = stablehlo.convert %arg0 : (tensor<17xi16>) -> tensor<17xcomplex<f32>>
  return %0 : tensor<17xcomplex<f32>>
}
