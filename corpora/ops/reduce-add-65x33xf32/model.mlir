func.func @main(%arg0: tensor<65x33xf32>) -> tensor<33xf32> {
  %0 = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [0] : (tensor<65x33xf32>, tensor<f32>) -> tensor<33xf32>
  return %1 : tensor<33xf32>
}
