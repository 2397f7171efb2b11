func.func @main(%arg0: tensor<17xi4>, %arg1: tensor<7xi4>, %arg2: tensor<i8>) -> tensor<17xi4> {
  %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2 : (tensor<17xi4>, tensor<7xi4>, tensor<i8>) -> tensor<17xi4>
  return %0 : tensor<17xi4>
}
