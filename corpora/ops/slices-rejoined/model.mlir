func.func @main(%arg0: tensor<5x11xi16>) -> tensor<5x11xi16> {
  %0 = stablehlo.slice %arg0 [0:5, 4:11] : (tensor<5x11xi16>) -> tensor<5x7xi16>
  %1 = stablehlo.slice %arg0 [0:5, 0:4] : (tensor<5x11xi16>) -> tensor<5x4xi16>
  %2 = stablehlo.concatenate %0, %1, dim = 1 : (tensor<5x7xi16>, tensor<5x4xi16>) -> tensor<5x11xi16>
  return %2 : tensor<5x11xi16>
}
