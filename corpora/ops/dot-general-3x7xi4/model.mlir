func.func @main(%arg0: tensor<3x7xi4>, %arg1: tensor<7x5xi4>) -> tensor<3x5xi32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<3x7xi4>, tensor<7x5xi4>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}
