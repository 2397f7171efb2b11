func.func @main(%arg0: tensor<1x?x2xi8>, %arg1: tensor<3x2x4xi8>) -> tensor<1x?x4xi32> {
  %0 = stablehlo.convert %arg0 : (tensor<1x?x2xi8>) -> tensor<1x?x2xi32>
  %1 = stablehlo.convert %arg1 : (tensor<3x2x4xi8>) -> tensor<3x2x4xi32>
  %2 = stablehlo.constant dense<1> : tensor<1x2xi32>
  %3 = "stablehlo.dynamic_conv"(%0, %1, %2) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, feature_group_count = 1, batch_group_count = 1} : (tensor<1x?x2xi32>, tensor<3x2x4xi32>, tensor<1x2xi32>) -> tensor<1x?x4xi32>
  return %3 : tensor<1x?x4xi32>
}
