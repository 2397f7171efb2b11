func.func @main(%arg0: tensor<5xcomplex<f32>>) -> tensor<5xcomplex<f64>> {
  %0 = stablehlo.convert %arg0 : (tensor<5xcomplex<f32>>) -> tensor<5xcomplex<f64>>
  return %0 : tensor<5xcomplex<f64>>
}
