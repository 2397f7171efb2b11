func.func @main(%arg0: tensor<3x3xcomplex<f64>>) -> tensor<3x3xf64> {
  %0 = stablehlo.imag %arg0 : (tensor<3x3xcomplex<f64>>) -> tensor<3x3xf64>
  return %0 : tensor<3x3xf64>
}
