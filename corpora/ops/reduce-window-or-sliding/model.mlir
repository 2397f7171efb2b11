func.func @main(%arg0: tensor<33xi1>) -> tensor<32xi1> {
  %0 = stablehlo.constant dense<false> : tensor<i1>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<i1>, %2: tensor<i1>):
    %3 = stablehlo.or %1, %2 : tensor<i1>
    stablehlo.return %3 : tensor<i1>
  }) {window_dimensions = array<i64: 2>} : (tensor<33xi1>, tensor<i1>) -> tensor<32xi1>
  return %4 : tensor<32xi1>
}
