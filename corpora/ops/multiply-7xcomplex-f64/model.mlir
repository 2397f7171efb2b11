func.func @main(%arg0: tensor<7xcomplex<f64>>, %arg1: tensor<7xcomplex<f64>>) -> tensor<7xcomplex<f64>> {
  %0 = stablehlo.multiply %arg0, %arg1 : tensor<7xcomplex<f64>>
  return %0 : tensor<7xcomplex<f64>>
}
