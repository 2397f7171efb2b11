func.func @main(%arg0: tensor<7x5xi64>, %arg1: tensor<5xi64>) -> tensor<7xi64> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<7x5xi64>, tensor<5xi64>) -> tensor<7xi64>
  return %0 : tensor<7xi64>
}
