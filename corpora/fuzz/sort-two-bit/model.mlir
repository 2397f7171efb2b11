module {
  func.func public @main(%arg0: tensor<2x1x2xui2>) -> tensor<2x1x2xui2> {
    %0 = "stablehlo.sort"(%arg0) <{dimension = 2 : i64, is_stable = false}> ({
    ^bb0(%arg1: tensor<ui2>, %arg2: tensor<ui2>):
      %1 = stablehlo.compare GT, %arg2, %arg1 : (tensor<ui2>, tensor<ui2>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    }) : (tensor<2x1x2xui2>) -> tensor<2x1x2xui2>
    return %0 : tensor<2x1x2xui2>
  }
}
