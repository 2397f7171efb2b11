func.func @main(%arg0: tensor<2x1x2x3x1x2x2xi32>) -> tensor<2x3x2x2x1x2x1xi32> {
  %0 = stablehlo.transpose %arg0, dims = [6, 3, 0, 5, 1, 2, 4] : (tensor<2x1x2x3x1x2x2xi32>) -> tensor<2x3x2x2x1x2x1xi32>
  return %0 : tensor<2x3x2x2x1x2x1xi32>
}
