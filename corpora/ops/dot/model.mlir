func.func @main(%arg0: tensor<3x7xi32>, %arg1: tensor<7x5xi32>) -> tensor<3x5xi32> {
  %0 = stablehlo.dot %arg0, %arg1 : (tensor<3x7xi32>, tensor<7x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}
