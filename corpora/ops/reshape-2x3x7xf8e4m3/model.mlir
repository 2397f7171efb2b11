func.func @main(%arg0: tensor<2x3x7xf8E4M3>) -> tensor<7x6xf8E4M3> {
  %0 = stablehlo.reshape %arg0 : (tensor<2x3x7xf8E4M3>) -> tensor<7x6xf8E4M3>
  return %0 : tensor<7x6xf8E4M3>
}
