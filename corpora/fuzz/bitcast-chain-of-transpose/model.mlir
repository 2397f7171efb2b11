module {
  func.func public @main(%arg0: tensor<4x2xui16>) -> tensor<2x2x2xui16> {
    %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<4x2xui16>) -> tensor<2x4xui16>
    %1 = stablehlo.bitcast_convert %0 : (tensor<2x4xui16>) -> tensor<2xui64>
    %2 = stablehlo.bitcast_convert %1 : (tensor<2xui64>) -> tensor<2x2xi32>
    %3 = stablehlo.bitcast_convert %2 : (tensor<2x2xi32>) -> tensor<2x2x2xui16>
    return %3 : tensor<2x2x2xui16>
  }
}
