func.func @main(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.compare GT, %arg0, %arg1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %1 = stablehlo.compare GT, %arg0, %arg1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %2 = stablehlo.xor %0, %1 : tensor<4xi1>
  %3 = stablehlo.convert %2 : (tensor<4xi1>) -> tensor<4xf32>
  %4 = stablehlo.atan2 %3, %3 : tensor<4xf32>
  return %4 : tensor<4xf32>
}
