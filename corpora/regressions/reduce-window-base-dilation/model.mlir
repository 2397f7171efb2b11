func.func @main(%arg0: tensor<64x72xi8>) -> tensor<2x16xf32> {
  %0 = stablehlo.convert %arg0 : (tensor<64x72xi8>) -> tensor<64x72xf32>
  %1 = stablehlo.constant dense<0.0> : tensor<f32>
  %5 = "stablehlo.reduce_window"(%0, %1) ({
  ^bb0(%2: tensor<f32>, %3: tensor<f32>):
    %4 = stablehlo.add %2, %3 : tensor<f32>
    stablehlo.return %4 : tensor<f32>
  }) {window_dimensions = array<i64: 2, 1>, window_strides = array<i64: 2, 1>, base_dilations = array<i64: 1, 2>} : (tensor<64x72xf32>, tensor<f32>) -> tensor<32x143xf32>
  %6 = stablehlo.slice %5 [0:2, 0:16] : (tensor<32x143xf32>) -> tensor<2x16xf32>
  return %6 : tensor<2x16xf32>
}
