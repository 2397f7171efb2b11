func.func @main(%arg0: tensor<17xi4>, %arg1: tensor<i8>) -> tensor<7xi4> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [7] : (tensor<17xi4>, tensor<i8>) -> tensor<7xi4>
  return %0 : tensor<7xi4>
}
