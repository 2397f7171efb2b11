func.func @main(%arg0: tensor<3x2xi32>, %arg1: tensor<3x0xi32>, %arg2: tensor<3x5xi32>) -> tensor<3x7xi32> {
  %0 = stablehlo.concatenate %arg0, %arg1, %arg2, dim = 1 : (tensor<3x2xi32>, tensor<3x0xi32>, tensor<3x5xi32>) -> tensor<3x7xi32>
  return %0 : tensor<3x7xi32>
}
