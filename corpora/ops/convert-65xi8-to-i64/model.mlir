func.func @main(%arg0: tensor<65xi8>) -> tensor<65xi64> {
  %0 = stablehlo.convert %arg0 : (tensor<65xi8>) -> tensor<65xi64>
  return %0 : tensor<65xi64>
}
