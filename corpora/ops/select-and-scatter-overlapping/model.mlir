func.func @main(%arg0: tensor<7x9xi32>, %arg1: tensor<3x4xi32>) -> tensor<7x9xi32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %7 = "stablehlo.select_and_scatter"(%arg0, %arg1, %0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<i32>):
    %3 = stablehlo.compare GE, %1, %2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %3 : tensor<i1>
  }, {
  ^bb0(%4: tensor<i32>, %5: tensor<i32>):
    %6 = stablehlo.add %4, %5 : tensor<i32>
    stablehlo.return %6 : tensor<i32>
  }) {window_dimensions = array<i64: 3, 3>, window_strides = array<i64: 2, 2>} : (tensor<7x9xi32>, tensor<3x4xi32>, tensor<i32>) -> tensor<7x9xi32>
  return %7 : tensor<7x9xi32>
}
