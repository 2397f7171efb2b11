module {
  func.func public @main(%arg0: tensor<0x1x1xui32>) -> tensor<1x1x1xui32> {
    %0 = stablehlo.dot_general %arg0, %arg0, batching_dims = [1] x [1], contracting_dims = [0] x [0] : (tensor<0x1x1xui32>, tensor<0x1x1xui32>) -> tensor<1x1x1xui32>
    return %0 : tensor<1x1x1xui32>
  }
}
