func.func @main(%arg0: tensor<4xbf16>, %arg1: tensor<4xbf16>) -> tensor<4xf32> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<4xbf16>
  %1 = stablehlo.subtract %0, %arg0 : tensor<4xbf16>
  %2 = stablehlo.subtract %arg1, %1 : tensor<4xbf16>
  %3 = stablehlo.convert %2 : (tensor<4xbf16>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}
