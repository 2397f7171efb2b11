func.func @main(%arg0: tensor<7x9xi8>) -> tensor<2x5xi8> {
  %0 = stablehlo.constant dense<127> : tensor<i8>
  %4 = "stablehlo.reduce_window"(%arg0, %0) ({
  ^bb0(%1: tensor<i8>, %2: tensor<i8>):
    %3 = stablehlo.minimum %1, %2 : tensor<i8>
    stablehlo.return %3 : tensor<i8>
  }) {window_dimensions = array<i64: 2, 3>, window_strides = array<i64: 2, 1>, window_dilations = array<i64: 3, 2>} : (tensor<7x9xi8>, tensor<i8>) -> tensor<2x5xi8>
  return %4 : tensor<2x5xi8>
}
