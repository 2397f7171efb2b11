func.func @main(%arg0: tensor<6x8xf32>, %arg1: tensor<3x4xf32>) -> tensor<6x8xf32> {
  %0 = stablehlo.constant dense<0.0> : tensor<f32>
  %7 = "stablehlo.select_and_scatter"(%arg0, %arg1, %0) ({
  ^bb0(%1: tensor<f32>, %2: tensor<f32>):
    %3 = stablehlo.compare GE, %1, %2 : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %3 : tensor<i1>
  }, {
  ^bb0(%4: tensor<f32>, %5: tensor<f32>):
    %6 = stablehlo.add %4, %5 : tensor<f32>
    stablehlo.return %6 : tensor<f32>
  }) {window_dimensions = array<i64: 2, 2>, window_strides = array<i64: 2, 2>} : (tensor<6x8xf32>, tensor<3x4xf32>, tensor<f32>) -> tensor<6x8xf32>
  return %7 : tensor<6x8xf32>
}
