func.func @main(%arg0: tensor<3x5x17xbf16>, %arg1: tensor<3x17x7xbf16>) -> tensor<3x5x7xf32> {
  %0 = stablehlo.dot_general %arg0, %arg1, batching_dims = [0] x [0], contracting_dims = [2] x [1] : (tensor<3x5x17xbf16>, tensor<3x17x7xbf16>) -> tensor<3x5x7xf32>
  return %0 : tensor<3x5x7xf32>
}
