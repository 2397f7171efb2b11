func.func @main(%arg0: tensor<4x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<4x3xf32>) -> (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %0 = stablehlo.constant dense<[3.0, -5.0, 8.0]> : tensor<3xf32>
  %1 = stablehlo.constant dense<[1.0, 4.0, 16.0]> : tensor<3xf32>
  %2:3 = "stablehlo.batch_norm_grad"(%arg0, %arg1, %0, %1, %arg2) {epsilon = 0.0 : f32, feature_index = 1} : (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<4x3xf32>) -> (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %2#0, %2#1, %2#2 : tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>
}
