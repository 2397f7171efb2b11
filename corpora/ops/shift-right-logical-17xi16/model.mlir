func.func @main(%arg0: tensor<17xi16>, %arg1: tensor<17xi16>) -> tensor<17xi16> {
  %0 = stablehlo.shift_right_logical %arg0, %arg1 : tensor<17xi16>
  return %0 : tensor<17xi16>
}
