func.func @main(%arg0: tensor<65xi8>, %arg1: tensor<i32>) -> tensor<17xi8> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [17] : (tensor<65xi8>, tensor<i32>) -> tensor<17xi8>
  return %0 : tensor<17xi8>
}
