module {
  func.func public @main(%arg0: tensor<1x2x2xi8>, %arg1: tensor<1x2x2xi32>) -> tensor<1x2x2xi8> {
    %0 = stablehlo.convert %arg1 : (tensor<1x2x2xi32>) -> tensor<1x2x2xi8>
    %1 = stablehlo.or %0, %arg0 : tensor<1x2x2xi8>
    return %1 : tensor<1x2x2xi8>
  }
}
