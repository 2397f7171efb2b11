func.func @main(%arg0: tensor<3x4xui16>) -> tensor<3xi64> {
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<3x4xui16>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}
