func.func @main(%arg0: tensor<17xf32>) -> tensor<17xui32> {
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<17xf32>) -> tensor<17xui32>
  return %0 : tensor<17xui32>
}
