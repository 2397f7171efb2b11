func.func @main(%arg0: tensor<17xi16>) -> tensor<17xf8E4M3B11FNUZ> {
  %0 = stablehlo.convert %arg0 : (tensor<17xi16>) -> tensor<17xf8E4M3B11FNUZ>
  return %0 : tensor<17xf8E4M3B11FNUZ>
}
