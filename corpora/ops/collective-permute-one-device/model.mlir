func.func @main(%arg0: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %0 = "stablehlo.collective_permute"(%arg0) {source_target_pairs = dense<0> : tensor<1x2xi64>} : (tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0 : tensor<3x5xi32>
}
