func.func @main(%arg0: tensor<7xf8E5M2>) -> tensor<7xi1> {
  %0 = stablehlo.is_finite %arg0 : (tensor<7xf8E5M2>) -> tensor<7xi1>
  return %0 : tensor<7xi1>
}
