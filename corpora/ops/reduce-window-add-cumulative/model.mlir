func.func @main(%arg0: tensor<33xi32>) -> tensor<33xi32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<i32>):
    %3 = stablehlo.add %1, %2 : tensor<i32>
    stablehlo.return %3 : tensor<i32>
  }) {window_dimensions = array<i64: 33>, padding = dense<[[32, 0]]> : tensor<1x2xi64>} : (tensor<33xi32>, tensor<i32>) -> tensor<33xi32>
  return %4 : tensor<33xi32>
}
