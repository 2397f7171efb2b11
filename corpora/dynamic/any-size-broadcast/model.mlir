func.func @main(%arg0: tensor<?x4xi32>, %arg1: tensor<4xi32>) -> tensor<?x4xi32> {
  %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?x4xi32>) -> tensor<i32>
  %1 = stablehlo.reshape %0 : (tensor<i32>) -> tensor<1xi32>
  %2 = stablehlo.constant dense<4> : tensor<1xi32>
  %3 = stablehlo.concatenate %1, %2, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %4 = "stablehlo.dynamic_broadcast_in_dim"(%arg1, %3) {broadcast_dimensions = array<i64: 1>} : (tensor<4xi32>, tensor<2xi32>) -> tensor<?x4xi32>
  %5 = stablehlo.maximum %arg0, %4 : tensor<?x4xi32>
  return %5 : tensor<?x4xi32>
}
