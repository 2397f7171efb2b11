func.func @main(%arg0: tensor<6xi32>, %arg1: tensor<6xi32>, %arg2: tensor<6xi32>) -> tensor<6xi32> {
  %0 = stablehlo.clamp %arg0, %arg1, %arg2 : (tensor<6xi32>, tensor<6xi32>, tensor<6xi32>) -> tensor<6xi32>
  %1 = stablehlo.maximum %arg0, %0 : tensor<6xi32>
  return %1 : tensor<6xi32>
}
