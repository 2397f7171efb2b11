func.func @main(%arg0: tensor<?x5xi32>, %arg1: tensor<3x1xi32>) -> tensor<?x3xi32> {
  %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?x5xi32>) -> tensor<i32>
  %1 = stablehlo.reshape %0 : (tensor<i32>) -> tensor<1xi32>
  %2 = stablehlo.constant dense<1> : tensor<1xi32>
  %3 = stablehlo.concatenate %1, %2, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %4 = "stablehlo.dynamic_gather"(%arg0, %arg1, %3) {dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>} : (tensor<?x5xi32>, tensor<3x1xi32>, tensor<2xi32>) -> tensor<?x3xi32>
  return %4 : tensor<?x3xi32>
}
