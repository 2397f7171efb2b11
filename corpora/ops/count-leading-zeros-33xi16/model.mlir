func.func @main(%arg0: tensor<33xi16>) -> tensor<33xi16> {
  %0 = stablehlo.count_leading_zeros %arg0 : tensor<33xi16>
  return %0 : tensor<33xi16>
}
