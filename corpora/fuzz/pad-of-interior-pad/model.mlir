module {
  func.func public @main(%arg0: tensor<1x2xf32>, %arg1: tensor<f32>) -> tensor<3x9xf32> {
    %0 = stablehlo.pad %arg0, %arg1, low = [2, 0], high = [0, 2], interior = [0, 1] : (tensor<1x2xf32>, tensor<f32>) -> tensor<3x5xf32>
    %1 = stablehlo.pad %0, %arg1, low = [0, 2], high = [0, 2], interior = [0, 0] : (tensor<3x5xf32>, tensor<f32>) -> tensor<3x9xf32>
    return %1 : tensor<3x9xf32>
  }
}
