module {
  func.func public @main(%arg0: tensor<1xf32>, %arg1: tensor<1xf32>) -> tensor<1xf32> {
    %0 = chlo.zeta %arg1, %arg0 : tensor<1xf32>, tensor<1xf32> -> tensor<1xf32>
    return %0 : tensor<1xf32>
  }
}
