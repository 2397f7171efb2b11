module {
  func.func public @main(%arg0: tensor<1x1xf32>, %arg1: tensor<1x1xbf16>, %arg2: tensor<f32>, %arg3: tensor<bf16>) -> (tensor<f32>, tensor<bf16>) {
    %0:2 = stablehlo.reduce(%arg0 init: %arg2), (%arg1 init: %arg3) across dimensions = [0, 1] : (tensor<1x1xf32>, tensor<1x1xbf16>, tensor<f32>, tensor<bf16>) -> (tensor<f32>, tensor<bf16>)
     reducer(%arg4: tensor<f32>, %arg6: tensor<f32>) (%arg5: tensor<bf16>, %arg7: tensor<bf16>)  {
      %1 = stablehlo.add %arg6, %arg4 : tensor<f32>
      %2 = stablehlo.add %arg5, %arg7 : tensor<bf16>
      stablehlo.return %1, %2 : tensor<f32>, tensor<bf16>
    }
    return %0#0, %0#1 : tensor<f32>, tensor<bf16>
  }
}
