func.func @main(%arg0: tensor<5x16xf8E4M3FN>, %arg1: tensor<16x3xf8E4M3FN>) -> tensor<5x3xf32> {
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<5x16xf8E4M3FN>, tensor<16x3xf8E4M3FN>) -> tensor<5x3xf32>
  return %0 : tensor<5x3xf32>
}
