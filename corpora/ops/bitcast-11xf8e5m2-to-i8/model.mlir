func.func @main(%arg0: tensor<11xf8E5M2>) -> tensor<11xi8> {
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<11xf8E5M2>) -> tensor<11xi8>
  return %0 : tensor<11xi8>
}
