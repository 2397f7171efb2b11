func.func @main(%arg0: tensor<6xi32>, %arg1: tensor<2xi32>, %arg2: tensor<i32>) -> (tensor<6xi32>, tensor<6xi32>) {
  %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2 : (tensor<6xi32>, tensor<2xi32>, tensor<i32>) -> tensor<6xi32>
  return %0, %arg0 : tensor<6xi32>, tensor<6xi32>
}
