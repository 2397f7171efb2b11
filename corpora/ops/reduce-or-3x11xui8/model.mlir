func.func @main(%arg0: tensor<3x11xui8>) -> tensor<11xui8> {
  %0 = stablehlo.constant dense<0> : tensor<ui8>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.or across dimensions = [0] : (tensor<3x11xui8>, tensor<ui8>) -> tensor<11xui8>
  return %1 : tensor<11xui8>
}
