func.func @main(%arg0: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = "stablehlo.all_to_all"(%arg0) {split_dimension = 0, concat_dimension = 1, split_count = 1, replica_groups = dense<0> : tensor<1x1xi64>} : (tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}
