func.func @main(%arg0: tensor<11xi32>, %arg1: tensor<11xi32>) -> tensor<11xi32> {
  %5 = func.call @squares(%arg0, %arg1) : (tensor<11xi32>, tensor<11xi32>) -> tensor<11xi32>
  return %5 : tensor<11xi32>
}

func.func private @squares(%0: tensor<11xi32>, %1: tensor<11xi32>) -> tensor<11xi32> {
  %2 = stablehlo.add %0, %1 : tensor<11xi32>
  %3 = stablehlo.subtract %0, %1 : tensor<11xi32>
  %4 = stablehlo.multiply %2, %3 : tensor<11xi32>
  return %4 : tensor<11xi32>
}
