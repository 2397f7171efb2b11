func.func @main(%arg0: tensor<3x7xi32>, %arg1: tensor<4xi32>) -> tensor<3x4xi32> {
  %0 = "stablehlo.torch_index_select"(%arg0, %arg1) {dim = 1, batch_dims = 0} : (tensor<3x7xi32>, tensor<4xi32>) -> tensor<3x4xi32>
  return %0 : tensor<3x4xi32>
}
