module {
  func.func public @main(%arg0: tensor<2xui2>, %arg1: tensor<2xi32>, %arg2: tensor<ui2>, %arg3: tensor<i32>) -> tensor<ui2> {
    %0:2 = stablehlo.reduce(%arg0 init: %arg2), (%arg1 init: %arg3) across dimensions = [0] : (tensor<2xui2>, tensor<2xi32>, tensor<ui2>, tensor<i32>) -> (tensor<ui2>, tensor<i32>)
     reducer(%arg4: tensor<ui2>, %arg6: tensor<ui2>) (%arg5: tensor<i32>, %arg7: tensor<i32>)  {
      %1 = stablehlo.compare LT, %arg5, %arg7 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %2 = stablehlo.select %1, %arg4, %arg6 : tensor<i1>, tensor<ui2>
      %3 = stablehlo.select %1, %arg5, %arg7 : tensor<i1>, tensor<i32>
      stablehlo.return %2, %3 : tensor<ui2>, tensor<i32>
    }
    return %0#0 : tensor<ui2>
  }
}
