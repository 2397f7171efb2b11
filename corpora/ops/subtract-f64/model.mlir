func.func @main(%arg0: tensor<f64>, %arg1: tensor<f64>) -> tensor<f64> {
  %0 = stablehlo.subtract %arg0, %arg1 : tensor<f64>
  return %0 : tensor<f64>
}
