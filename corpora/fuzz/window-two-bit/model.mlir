module {
  func.func public @main(%arg0: tensor<ui2>, %arg1: tensor<4xui2>) -> tensor<2xui2> {
    %0 = "stablehlo.reduce_window"(%arg1, %arg0) <{base_dilations = array<i64: 1>, padding = dense<[[0, 1]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg2: tensor<ui2>, %arg3: tensor<ui2>):
      %1 = stablehlo.xor %arg2, %arg3 : tensor<ui2>
      stablehlo.return %1 : tensor<ui2>
    }) : (tensor<4xui2>, tensor<ui2>) -> tensor<2xui2>
    return %0 : tensor<2xui2>
  }
}
