func.func @main(%arg0: tensor<5x7xi32>, %arg1: tensor<i64>, %arg2: tensor<i64>) -> tensor<2x3xi32> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, %arg2, sizes = [2, 3] : (tensor<5x7xi32>, tensor<i64>, tensor<i64>) -> tensor<2x3xi32>
  return %0 : tensor<2x3xi32>
}
