func.func @main(%arg0: tensor<5x33xbf16>, %arg1: tensor<33x17xi4>, %arg2: tensor<17xbf16>) -> tensor<5x17xf32> {
  %0 = stablehlo.convert %arg1 : (tensor<33x17xi4>) -> tensor<33x17xbf16>
  %1 = stablehlo.broadcast_in_dim %arg2, dims = [1] : (tensor<17xbf16>) -> tensor<33x17xbf16>
  %2 = stablehlo.multiply %0, %1 : tensor<33x17xbf16>
  %3 = stablehlo.dot_general %arg0, %2, contracting_dims = [1] x [0] : (tensor<5x33xbf16>, tensor<33x17xbf16>) -> tensor<5x17xf32>
  return %3 : tensor<5x17xf32>
}
