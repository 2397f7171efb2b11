func.func @main(%arg0: tensor<3x17xi8>) -> tensor<3xi8> {
  %0 = stablehlo.constant dense<0> : tensor<i8>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [1] : (tensor<3x17xi8>, tensor<i8>) -> tensor<3xi8>
  return %1 : tensor<3xi8>
}
