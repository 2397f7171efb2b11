func.func @main(%arg0: tensor<65xi32>, %arg1: tensor<65xi32>) -> tensor<i32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0] : (tensor<65xi32>, tensor<65xi32>) -> tensor<i32>
  return %0 : tensor<i32>
}
