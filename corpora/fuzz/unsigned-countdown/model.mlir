module {
  func.func public @main(%arg0: tensor<1x1xf32>, %arg1: tensor<1x1xf32>) -> tensor<ui32> {
    %c = stablehlo.constant dense<11> : tensor<ui32>
    %c_0 = stablehlo.constant dense<1> : tensor<ui32>
    %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg1) : tensor<ui32>, tensor<1x1xf32>
    cond {
      %1 = stablehlo.compare GE, %iterArg, %c_0 : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %c_2 = stablehlo.constant dense<1> : tensor<ui32>
      %1 = stablehlo.subtract %iterArg, %c_2 : tensor<ui32>
      stablehlo.return %1, %arg0 : tensor<ui32>, tensor<1x1xf32>
    }
    return %0#0 : tensor<ui32>
  }
}
