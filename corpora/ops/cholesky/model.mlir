func.func @main(%arg0: tensor<5x5xf64>) -> tensor<5x5xf64> {
  %0 = "stablehlo.cholesky"(%arg0) {lower = true} : (tensor<5x5xf64>) -> tensor<5x5xf64>
  %1 = stablehlo.iota dim = 0 : tensor<5x5xi32>
  %2 = stablehlo.iota dim = 1 : tensor<5x5xi32>
  %3 = stablehlo.compare GE, %1, %2 : (tensor<5x5xi32>, tensor<5x5xi32>) -> tensor<5x5xi1>
  %4 = stablehlo.constant dense<0.0> : tensor<5x5xf64>
  %5 = stablehlo.select %3, %0, %4 : (tensor<5x5xi1>, tensor<5x5xf64>, tensor<5x5xf64>) -> tensor<5x5xf64>
  return %5 : tensor<5x5xf64>
}
