func.func @main(%arg0: tensor<3x5xf64>) -> tensor<3xf64> {
  %0 = stablehlo.constant dense<1.0> : tensor<f64>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.multiply across dimensions = [1] : (tensor<3x5xf64>, tensor<f64>) -> tensor<3xf64>
  return %1 : tensor<3xf64>
}
