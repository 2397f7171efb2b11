func.func @main(%arg0: tensor<33x65xf32>, %arg1: tensor<65x17xf32>) -> tensor<33x17xf32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<33x65xf32>, tensor<65x17xf32>) -> tensor<33x17xf32>
  return %0 : tensor<33x17xf32>
}
