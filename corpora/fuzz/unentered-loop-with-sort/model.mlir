module {
  func.func public @main(%arg0: tensor<1x1xui64>, %arg1: tensor<1x1xui64>) -> tensor<1x1xui64> {
    %c = stablehlo.constant dense<0> : tensor<ui64>
    %c_0 = stablehlo.constant dense<0> : tensor<ui64>
    %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg1) : tensor<ui64>, tensor<1x1xui64>
    cond {
      %1 = stablehlo.compare NE, %iterArg, %c_0 : (tensor<ui64>, tensor<ui64>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.compare LT, %arg0, %iterArg_1 : (tensor<1x1xui64>, tensor<1x1xui64>) -> tensor<1x1xi1>
      %2 = stablehlo.convert %iterArg_1 : (tensor<1x1xui64>) -> tensor<1x1xi1>
      %3 = stablehlo.iota dim = 0 : tensor<1x1xi32>
      %4:3 = "stablehlo.sort"(%1, %2, %3) <{dimension = 0 : i64, is_stable = true}> ({
      ^bb0(%arg2: tensor<i1>, %arg3: tensor<i1>, %arg4: tensor<i1>, %arg5: tensor<i1>, %arg6: tensor<i32>, %arg7: tensor<i32>):
        %7 = stablehlo.compare LT, %arg2, %arg3 : (tensor<i1>, tensor<i1>) -> tensor<i1>
        stablehlo.return %7 : tensor<i1>
      }) : (tensor<1x1xi1>, tensor<1x1xi1>, tensor<1x1xi32>) -> (tensor<1x1xi1>, tensor<1x1xi1>, tensor<1x1xi32>)
      %5 = stablehlo.convert %4#1 : (tensor<1x1xi1>) -> tensor<1x1xui64>
      %c_2 = stablehlo.constant dense<1> : tensor<ui64>
      %6 = stablehlo.subtract %iterArg, %c_2 : tensor<ui64>
      stablehlo.return %6, %5 : tensor<ui64>, tensor<1x1xui64>
    }
    return %0#1 : tensor<1x1xui64>
  }
}
