func.func @main(%arg0: tensor<65xi8>) -> tensor<65xi8> {
  %0 = stablehlo.popcnt %arg0 : tensor<65xi8>
  return %0 : tensor<65xi8>
}
