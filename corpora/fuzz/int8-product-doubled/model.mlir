module {
  func.func public @main(%arg0: tensor<2x2x2xi8>, %arg1: tensor<1x2x2xi8>) -> tensor<1x2x2x2xi32> {
    %0 = stablehlo.dot_general %arg1, %arg0, contracting_dims = [2] x [0] : (tensor<1x2x2xi8>, tensor<2x2x2xi8>) -> tensor<1x2x2x2xi32>
    return %0 : tensor<1x2x2x2xi32>
  }
}
