func.func @main(%arg0: tensor<3x0xi32>) -> tensor<3xi32> {
  %0 = stablehlo.constant dense<-2147483648> : tensor<i32>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.maximum across dimensions = [1] : (tensor<3x0xi32>, tensor<i32>) -> tensor<3xi32>
  return %1 : tensor<3xi32>
}
