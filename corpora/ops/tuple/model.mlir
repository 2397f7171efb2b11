func.func @main(%arg0: tensor<3xi8>, %arg1: tensor<5xi32>) -> tensor<5xi32> {
  %0 = stablehlo.tuple %arg0, %arg1 : tuple<tensor<3xi8>, tensor<5xi32>>
  %1 = stablehlo.get_tuple_element %0[1] : (tuple<tensor<3xi8>, tensor<5xi32>>) -> tensor<5xi32>
  return %1 : tensor<5xi32>
}
