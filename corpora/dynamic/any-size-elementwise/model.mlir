func.func @main(%arg0: tensor<?x4xi32>, %arg1: tensor<?x4xi32>) -> tensor<?x4xi32> {
  %0 = stablehlo.compare LT, %arg0, %arg1 : (tensor<?x4xi32>, tensor<?x4xi32>) -> tensor<?x4xi1>
  %1 = stablehlo.xor %arg0, %arg1 : tensor<?x4xi32>
  %2 = stablehlo.and %arg0, %arg1 : tensor<?x4xi32>
  %3 = stablehlo.select %0, %1, %2 : (tensor<?x4xi1>, tensor<?x4xi32>, tensor<?x4xi32>) -> tensor<?x4xi32>
  return %3 : tensor<?x4xi32>
}
