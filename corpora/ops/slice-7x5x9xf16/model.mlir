func.func @main(%arg0: tensor<7x5x9xf16>) -> tensor<4x1x2xf16> {
  %0 = stablehlo.slice %arg0 [0:7:2, 4:5, 2:9:5] : (tensor<7x5x9xf16>) -> tensor<4x1x2xf16>
  return %0 : tensor<4x1x2xf16>
}
