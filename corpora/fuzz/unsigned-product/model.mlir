module {
  func.func public @main(%arg0: tensor<1x2xui8>, %arg1: tensor<2x1x2x1xui8>) -> tensor<2x1xi32> {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1, 0] x [0, 1] : (tensor<1x2xui8>, tensor<2x1x2x1xui8>) -> tensor<2x1xi32>
    return %0 : tensor<2x1xi32>
  }
}
