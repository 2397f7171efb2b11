module {
  func.func public @main(%arg0: tensor<4x1xui16>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<4x1xui16> {
    %0 = stablehlo.slice %arg0 [0:2, 0:1] : (tensor<4x1xui16>) -> tensor<2x1xui16>
    %1 = stablehlo.dynamic_update_slice %arg0, %0, %arg1, %arg2 : (tensor<4x1xui16>, tensor<2x1xui16>, tensor<i32>, tensor<i32>) -> tensor<4x1xui16>
    return %1 : tensor<4x1xui16>
  }
}
