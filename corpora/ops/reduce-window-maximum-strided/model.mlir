func.func @main(%arg0: tensor<1x9x11x3xbf16>) -> tensor<1x4x5x3xbf16> {
  %0 = stablehlo.constant dense<0xFF80> : tensor<bf16>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<bf16>, %2: tensor<bf16>):
    %3 = stablehlo.maximum %1, %2 : tensor<bf16>
    stablehlo.return %3 : tensor<bf16>
  }) {window_dimensions = array<i64: 1, 3, 3, 1>, window_strides = array<i64: 1, 2, 2, 1>} : (tensor<1x9x11x3xbf16>, tensor<bf16>) -> tensor<1x4x5x3xbf16>
  return %4 : tensor<1x4x5x3xbf16>
}
