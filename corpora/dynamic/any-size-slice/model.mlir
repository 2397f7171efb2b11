func.func @main(%arg0: tensor<?x5xi16>) -> tensor<?x2xi16> {
  %0 = stablehlo.constant dense<[0, 1]> : tensor<2xi32>
  %1 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?x5xi16>) -> tensor<i32>
  %2 = stablehlo.reshape %1 : (tensor<i32>) -> tensor<1xi32>
  %3 = stablehlo.constant dense<5> : tensor<1xi32>
  %4 = stablehlo.concatenate %2, %3, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %5 = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %6 = "stablehlo.real_dynamic_slice"(%arg0, %0, %4, %5) : (tensor<?x5xi16>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x2xi16>
  return %6 : tensor<?x2xi16>
}
