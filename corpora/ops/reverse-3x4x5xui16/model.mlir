func.func @main(%arg0: tensor<3x4x5xui16>) -> tensor<3x4x5xui16> {
  %0 = stablehlo.reverse %arg0, dims = [0, 2] : (tensor<3x4x5xui16>) -> tensor<3x4x5xui16>
  return %0 : tensor<3x4x5xui16>
}
