module {
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<1x1xf64>, %arg2: tensor<1x1xf64>) -> tensor<1x1xf64> {
    %c = stablehlo.constant dense<11> : tensor<ui32>
    %c_0 = stablehlo.constant dense<1> : tensor<ui32>
    %0:3 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg2, %iterArg_2 = %arg1) : tensor<ui32>, tensor<1x1xf64>, tensor<1x1xf64>
    cond {
      %1 = stablehlo.compare GE, %iterArg, %c_0 : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1:3 = "stablehlo.case"(%arg0) ({
        %cst = stablehlo.constant dense<1.000000e+00> : tensor<1x1xf64>
        stablehlo.return %cst, %iterArg_1, %iterArg_1 : tensor<1x1xf64>, tensor<1x1xf64>, tensor<1x1xf64>
      }, {
        stablehlo.return %iterArg_1, %iterArg_1, %iterArg_1 : tensor<1x1xf64>, tensor<1x1xf64>, tensor<1x1xf64>
      }) : (tensor<i32>) -> (tensor<1x1xf64>, tensor<1x1xf64>, tensor<1x1xf64>)
      %c_3 = stablehlo.constant dense<1> : tensor<ui32>
      %2 = stablehlo.subtract %iterArg, %c_3 : tensor<ui32>
      stablehlo.return %2, %1#0, %1#1 : tensor<ui32>, tensor<1x1xf64>, tensor<1x1xf64>
    }
    return %0#2 : tensor<1x1xf64>
  }
}
