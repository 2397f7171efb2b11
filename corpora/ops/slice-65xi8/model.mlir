func.func @main(%arg0: tensor<65xi8>) -> tensor<21xi8> {
  %0 = stablehlo.slice %arg0 [1:64:3] : (tensor<65xi8>) -> tensor<21xi8>
  return %0 : tensor<21xi8>
}
