module {
  func.func public @main(%arg0: tensor<2x2x2x2x2xf16>) -> tensor<2x2x2x2x2xf16> {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [3, 2, 0, 1, 4] : (tensor<2x2x2x2x2xf16>) -> tensor<2x2x2x2x2xf16>
    return %0 : tensor<2x2x2x2x2xf16>
  }
}
