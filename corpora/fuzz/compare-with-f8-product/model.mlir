module {
  func.func public @main(%arg0: tensor<2x2xf8E5M2>, %arg1: tensor<2x2xf8E5M2>, %arg2: tensor<2x2xf8E5M2>) -> tensor<2x2xi1> {
    %0 = stablehlo.dot_general %arg0, %arg2, contracting_dims = [0] x [0] : (tensor<2x2xf8E5M2>, tensor<2x2xf8E5M2>) -> tensor<2x2xf8E5M2>
    %1 = stablehlo.compare LE, %arg1, %0 : (tensor<2x2xf8E5M2>, tensor<2x2xf8E5M2>) -> tensor<2x2xi1>
    return %1 : tensor<2x2xi1>
  }
}
