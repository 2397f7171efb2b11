func.func @main(%arg0: tensor<2x3x1x5x2xi64>) -> tensor<3x2xi64> {
  %0 = stablehlo.constant dense<0> : tensor<i64>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [0, 2, 3] : (tensor<2x3x1x5x2xi64>, tensor<i64>) -> tensor<3x2xi64>
  return %1 : tensor<3x2xi64>
}
