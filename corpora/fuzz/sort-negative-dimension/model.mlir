module {
  func.func public @main(%arg0: tensor<1x1x1xui64>) -> tensor<1x1x1xui64> {
    %0:2 = "stablehlo.sort"(%arg0, %arg0) <{dimension = -2 : i64, is_stable = true}> ({
    ^bb0(%arg1: tensor<ui64>, %arg2: tensor<ui64>, %arg3: tensor<ui64>, %arg4: tensor<ui64>):
      %1 = stablehlo.compare LT, %arg1, %arg2 : (tensor<ui64>, tensor<ui64>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    }) : (tensor<1x1x1xui64>, tensor<1x1x1xui64>) -> (tensor<1x1x1xui64>, tensor<1x1x1xui64>)
    return %0#1 : tensor<1x1x1xui64>
  }
}
