module {
  func.func public @main(%arg0: tensor<4xi32>, %arg1: tensor<ui32>, %arg2: tensor<i32>) -> tensor<3xi32> {
    %0 = stablehlo.slice %arg0 [0:3] : (tensor<4xi32>) -> tensor<3xi32>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg1 : (tensor<4xi32>, tensor<3xi32>, tensor<ui32>) -> tensor<4xi32>
    %2 = "stablehlo.reduce_window"(%1, %arg2) <{base_dilations = array<i64: 1>, padding = dense<[[0, 4]]> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 4>, window_strides = array<i64: 2>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>):
      %3 = stablehlo.add %arg3, %arg4 : tensor<i32>
      stablehlo.return %3 : tensor<i32>
    }) : (tensor<4xi32>, tensor<i32>) -> tensor<3xi32>
    return %2 : tensor<3xi32>
  }
}
