func.func @main(%arg0: tensor<?xi32>, %arg1: tensor<i32>) -> tensor<?xi32> {
  %0 = stablehlo.constant dense<1> : tensor<1xi32>
  %1 = stablehlo.constant dense<2> : tensor<1xi32>
  %2 = stablehlo.constant dense<0> : tensor<1xi32>
  %3 = "stablehlo.dynamic_pad"(%arg0, %arg1, %0, %1, %2) : (tensor<?xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
  return %3 : tensor<?xi32>
}
