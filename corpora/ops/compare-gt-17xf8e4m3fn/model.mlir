func.func @main(%arg0: tensor<17xf8E4M3FN>, %arg1: tensor<17xf8E4M3FN>) -> tensor<17xi1> {
  %0 = stablehlo.compare GT, %arg0, %arg1 : (tensor<17xf8E4M3FN>, tensor<17xf8E4M3FN>) -> tensor<17xi1>
  return %0 : tensor<17xi1>
}
