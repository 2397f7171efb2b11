func.func @main(%arg0: tensor<65xi8>, %arg1: tensor<17xi8>, %arg2: tensor<i32>) -> tensor<65xi8> {
  %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2 : (tensor<65xi8>, tensor<17xi8>, tensor<i32>) -> tensor<65xi8>
  return %0 : tensor<65xi8>
}
