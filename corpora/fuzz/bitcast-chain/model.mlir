module {
  func.func public @main(%arg0: tensor<2xui16>) -> tensor<4xi8> {
    %0 = stablehlo.bitcast_convert %arg0 : (tensor<2xui16>) -> tensor<ui32>
    %1 = stablehlo.bitcast_convert %0 : (tensor<ui32>) -> tensor<4xi8>
    return %1 : tensor<4xi8>
  }
}
