func.func @main(%arg0: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 0, replica_groups = dense<0> : tensor<1x1xi64>} : (tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}
