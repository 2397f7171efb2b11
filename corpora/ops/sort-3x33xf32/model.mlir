func.func @main(%arg0: tensor<3x33xf32>) -> tensor<3x33xf32> {
  %3 = "stablehlo.sort"(%arg0) ({
  ^bb0(%0: tensor<f32>, %1: tensor<f32>):
    %2 = stablehlo.compare LT, %0, %1 : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  }) {dimension = 1, is_stable = true} : (tensor<3x33xf32>) -> tensor<3x33xf32>
  return %3 : tensor<3x33xf32>
}
