func.func @main(%arg0: tensor<5xi32>) -> tensor<5x4xui8> {
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<5xi32>) -> tensor<5x4xui8>
  return %0 : tensor<5x4xui8>
}
