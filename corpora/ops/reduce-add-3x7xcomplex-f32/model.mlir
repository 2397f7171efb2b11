func.func @main(%arg0: tensor<3x7xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = stablehlo.constant dense<(0.0, 0.0)> : tensor<complex<f32>>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [1] : (tensor<3x7xcomplex<f32>>, tensor<complex<f32>>) -> tensor<3xcomplex<f32>>
  return %1 : tensor<3xcomplex<f32>>
}
