module {
  func.func public @main(%arg0: tensor<2x1xi2>, %arg1: tensor<2x1xi32>) -> tensor<2x1xi2> {
    %0:2 = "stablehlo.sort"(%arg0, %arg1) <{dimension = 0 : i64, is_stable = false}> ({
    ^bb0(%arg2: tensor<i2>, %arg3: tensor<i2>, %arg4: tensor<i32>, %arg5: tensor<i32>):
      %1 = stablehlo.compare GT, %arg2, %arg3 : (tensor<i2>, tensor<i2>) -> tensor<i1>
      %2 = stablehlo.compare GT, %arg4, %arg5 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %3 = stablehlo.or %1, %2 : tensor<i1>
      stablehlo.return %3 : tensor<i1>
    }) : (tensor<2x1xi2>, tensor<2x1xi32>) -> (tensor<2x1xi2>, tensor<2x1xi32>)
    return %0#0 : tensor<2x1xi2>
  }
}
