func.func @main(%arg0: tensor<65xi8>) -> tensor<65xi4> {
  %0 = stablehlo.convert %arg0 : (tensor<65xi8>) -> tensor<65xi4>
  return %0 : tensor<65xi4>
}
