module {
  func.func public @main(%arg0: tensor<2x2x2x1xi64>, %arg1: tensor<1x1x1x1xi64>, %arg2: tensor<i32>) -> tensor<2x2x2x1xi64> {
    %c = stablehlo.constant dense<1> : tensor<i32>
    %c_0 = stablehlo.constant dense<0> : tensor<i32>
    %c_1 = stablehlo.constant dense<-2147483647> : tensor<i32>
    %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %c, %c_0, %c_1, %arg2 : (tensor<2x2x2x1xi64>, tensor<1x1x1x1xi64>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<2x2x2x1xi64>
    return %0 : tensor<2x2x2x1xi64>
  }
}
