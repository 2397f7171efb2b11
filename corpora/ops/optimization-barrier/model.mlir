func.func @main(%arg0: tensor<7xi32>, %arg1: tensor<7xi32>) -> tensor<7xi32> {
  %0:2 = "stablehlo.optimization_barrier"(%arg0, %arg1) : (tensor<7xi32>, tensor<7xi32>) -> (tensor<7xi32>, tensor<7xi32>)
  %1 = stablehlo.subtract %0#0, %0#1 : tensor<7xi32>
  return %1 : tensor<7xi32>
}
