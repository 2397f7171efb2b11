func.func @main(%arg0: tensor<i1>, %arg1: tensor<9xi32>, %arg2: tensor<9xi32>) -> tensor<9xi32> {
  %2 = "stablehlo.if"(%arg0) ({
    %0 = stablehlo.multiply %arg1, %arg2 : tensor<9xi32>
    stablehlo.return %0 : tensor<9xi32>
  }, {
    %1 = stablehlo.subtract %arg1, %arg2 : tensor<9xi32>
    stablehlo.return %1 : tensor<9xi32>
  }) : (tensor<i1>) -> tensor<9xi32>
  return %2 : tensor<9xi32>
}
