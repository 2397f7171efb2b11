func.func @main(%arg0: tensor<?xi32>) -> tensor<?xi32> {
  %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  %1 = stablehlo.reshape %0 : (tensor<i32>) -> tensor<1xi32>
  %2 = "stablehlo.dynamic_iota"(%1) {iota_dimension = 0} : (tensor<1xi32>) -> tensor<?xi32>
  %3 = stablehlo.xor %arg0, %2 : tensor<?xi32>
  return %3 : tensor<?xi32>
}
