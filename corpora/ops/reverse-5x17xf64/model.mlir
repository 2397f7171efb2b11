func.func @main(%arg0: tensor<5x17xf64>) -> tensor<5x17xf64> {
  %0 = stablehlo.reverse %arg0, dims = [1] : (tensor<5x17xf64>) -> tensor<5x17xf64>
  return %0 : tensor<5x17xf64>
}
