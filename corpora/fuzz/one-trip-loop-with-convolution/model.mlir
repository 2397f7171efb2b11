module {
  func.func public @main(%arg0: tensor<3x6x1x1xf16>, %arg1: tensor<f16>, %arg2: tensor<i32>) -> tensor<3x6x1x1xf16> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %c_0 = stablehlo.constant dense<1> : tensor<i32>
    %0:2 = stablehlo.while(%iterArg = %c, %iterArg_1 = %arg0) : tensor<i32>, tensor<3x6x1x1xf16>
    cond {
      %1 = stablehlo.compare LT, %iterArg, %c_0 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.pad %iterArg_1, %arg1, low = [-1, -4, 0, 0], high = [0, 0, 1, 5], interior = [0, 0, 0, 0] : (tensor<3x6x1x1xf16>, tensor<f16>) -> tensor<2x2x2x6xf16>
      %2 = stablehlo.convolution(%iterArg_1, %1) dim_numbers = [b, f, 0, 1]x[o, 1, 0, i]->[b, f, 0, 1], window = {stride = [1, 1], pad = [[0, 1], [1, 0]], lhs_dilate = [3, 1], rhs_dilate = [1, 1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<3x6x1x1xf16>, tensor<2x2x2x6xf16>) -> tensor<3x2x1x1xf16>
      %3 = stablehlo.dynamic_update_slice %iterArg_1, %2, %arg2, %iterArg, %arg2, %iterArg : (tensor<3x6x1x1xf16>, tensor<3x2x1x1xf16>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<3x6x1x1xf16>
      %c_2 = stablehlo.constant dense<2> : tensor<i32>
      %4 = stablehlo.add %iterArg, %c_2 : tensor<i32>
      stablehlo.return %4, %3 : tensor<i32>, tensor<3x6x1x1xf16>
    }
    return %0#1 : tensor<3x6x1x1xf16>
  }
}
