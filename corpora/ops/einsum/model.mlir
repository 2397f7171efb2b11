func.func @main(%arg0: tensor<2x3x5xi32>, %arg1: tensor<2x5x4xi32>) -> tensor<2x4x3xi32> {
  %0 = "stablehlo.einsum"(%arg0, %arg1) {einsum_config = "bik,bkj->bji"} : (tensor<2x3x5xi32>, tensor<2x5x4xi32>) -> tensor<2x4x3xi32>
  return %0 : tensor<2x4x3xi32>
}
