func.func @main(%arg0: tensor<33xui8>) -> tensor<33xui4> {
  %0 = stablehlo.convert %arg0 : (tensor<33xui8>) -> tensor<33xui4>
  return %0 : tensor<33xui4>
}
