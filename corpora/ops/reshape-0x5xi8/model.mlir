func.func @main(%arg0: tensor<0x5xi8>) -> tensor<5x0x2xi8> {
  %0 = stablehlo.reshape %arg0 : (tensor<0x5xi8>) -> tensor<5x0x2xi8>
  return %0 : tensor<5x0x2xi8>
}
