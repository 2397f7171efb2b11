func.func @main(%arg0: tensor<1x5x5x4xi8>, %arg1: tensor<2x2x4x4xi8>) -> tensor<1x4x4x4xi32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x5x5x4xi8>, tensor<2x2x4x4xi8>) -> tensor<1x4x4x4xi32>
  return %0 : tensor<1x4x4x4xi32>
}
