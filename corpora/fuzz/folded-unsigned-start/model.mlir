module {
  func.func public @main(%arg0: tensor<1x2xf32>) -> tensor<1x1xf32> {
    %c = stablehlo.constant dense<0> : tensor<ui32>
    %c_0 = stablehlo.constant dense<3687495976> : tensor<ui32>
    %0 = stablehlo.dynamic_slice %arg0, %c, %c_0, sizes = [1, 1] : (tensor<1x2xf32>, tensor<ui32>, tensor<ui32>) -> tensor<1x1xf32>
    return %0 : tensor<1x1xf32>
  }
}
