func.func @main(%arg0: tensor<2x1x3x2x8x8x8xi8>, %arg1: tensor<2x1x3x2x8x8x8xi8>) -> tensor<2x1x3x8x8x8xi8> {
  %0 = stablehlo.convert %arg0 : (tensor<2x1x3x2x8x8x8xi8>) -> tensor<2x1x3x2x8x8x8xf32>
  %1 = stablehlo.convert %arg1 : (tensor<2x1x3x2x8x8x8xi8>) -> tensor<2x1x3x2x8x8x8xf32>
  %2 = stablehlo.multiply %0, %1 : tensor<2x1x3x2x8x8x8xf32>
  %3 = stablehlo.constant dense<0.0> : tensor<f32>
  %4 = stablehlo.reduce(%2 init: %3) applies stablehlo.add across dimensions = [3] : (tensor<2x1x3x2x8x8x8xf32>, tensor<f32>) -> tensor<2x1x3x8x8x8xf32>
  %5 = stablehlo.convert %4 : (tensor<2x1x3x8x8x8xf32>) -> tensor<2x1x3x8x8x8xi8>
  return %5 : tensor<2x1x3x8x8x8xi8>
}
