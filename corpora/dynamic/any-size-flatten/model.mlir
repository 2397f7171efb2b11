func.func @main(%arg0: tensor<?x4xui8>) -> tensor<?xui8> {
  %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?x4xui8>) -> tensor<i32>
  %1 = stablehlo.constant dense<4> : tensor<i32>
  %2 = stablehlo.multiply %0, %1 : tensor<i32>
  %3 = stablehlo.reshape %2 : (tensor<i32>) -> tensor<1xi32>
  %4 = "stablehlo.dynamic_reshape"(%arg0, %3) : (tensor<?x4xui8>, tensor<1xi32>) -> tensor<?xui8>
  return %4 : tensor<?xui8>
}
