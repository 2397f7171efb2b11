func.func @main(%arg0: tensor<5x3xf32>) -> tensor<3x3xf32> {
  %0 = stablehlo.constant dense<0.0> : tensor<f32>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<f32>, %2: tensor<f32>):
    %3 = stablehlo.add %1, %2 : tensor<f32>
    stablehlo.return %3 : tensor<f32>
  }) {window_dimensions = array<i64: 1, 1>, padding = dense<[[-2, 0], [0, 0]]> : tensor<2x2xi64>} : (tensor<5x3xf32>, tensor<f32>) -> tensor<3x3xf32>
  return %4 : tensor<3x3xf32>
}
