func.func @main(%arg0: tensor<3x5xcomplex<f64>>) -> tensor<5x3xcomplex<f64>> {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<3x5xcomplex<f64>>) -> tensor<5x3xcomplex<f64>>
  return %0 : tensor<5x3xcomplex<f64>>
}
