func.func @main(%arg0: tensor<65xi8>) -> tensor<65xf8E4M3FN> {
  %0 = stablehlo.convert %arg0 : (tensor<65xi8>) -> tensor<65xf8E4M3FN>
  return %0 : tensor<65xf8E4M3FN>
}
