func.func @main(%arg0: tensor<3x5xi64>) -> tensor<4x7xi64> {
  %0 = stablehlo.constant dense<0> : tensor<i64>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<i64>, %2: tensor<i64>):
    %3 = stablehlo.add %1, %2 : tensor<i64>
    stablehlo.return %3 : tensor<i64>
  }) {window_dimensions = array<i64: 2, 3>, base_dilations = array<i64: 2, 2>} : (tensor<3x5xi64>, tensor<i64>) -> tensor<4x7xi64>
  return %4 : tensor<4x7xi64>
}
