func.func @main(%arg0: tensor<9xi64>) -> tensor<9xui16> {
  %0 = stablehlo.convert %arg0 : (tensor<9xi64>) -> tensor<9xui16>
  return %0 : tensor<9xui16>
}
