func.func @main(%arg0: tensor<1031xi32>) -> tensor<i32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [0] : (tensor<1031xi32>, tensor<i32>) -> tensor<i32>
  return %1 : tensor<i32>
}
