func.func @main(%arg0: tensor<1x1xi64>) -> tensor<i64> {
  %0 = stablehlo.reshape %arg0 : (tensor<1x1xi64>) -> tensor<i64>
  return %0 : tensor<i64>
}
