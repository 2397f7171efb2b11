func.func @main(%arg0: tensor<9x3xi4>) -> tensor<9xi4> {
  %0 = stablehlo.constant dense<-8> : tensor<i4>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.maximum across dimensions = [1] : (tensor<9x3xi4>, tensor<i4>) -> tensor<9xi4>
  return %1 : tensor<9xi4>
}
