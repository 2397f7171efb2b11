module {
  func.func public @main(%arg0: tensor<4x1x3xui2>, %arg1: tensor<4x1x3xui2>) -> tensor<4x1x3xui2> {
    %0:2 = "stablehlo.sort"(%arg1, %arg0) <{dimension = 0 : i64, is_stable = true}> ({
    ^bb0(%arg2: tensor<ui2>, %arg3: tensor<ui2>, %arg4: tensor<ui2>, %arg5: tensor<ui2>):
      %1 = stablehlo.compare GT, %arg2, %arg3 : (tensor<ui2>, tensor<ui2>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    }) : (tensor<4x1x3xui2>, tensor<4x1x3xui2>) -> (tensor<4x1x3xui2>, tensor<4x1x3xui2>)
    return %0#1 : tensor<4x1x3xui2>
  }
}
