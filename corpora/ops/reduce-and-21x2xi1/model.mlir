func.func @main(%arg0: tensor<21x2xi1>) -> tensor<21xi1> {
  %0 = stablehlo.constant dense<true> : tensor<i1>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.and across dimensions = [1] : (tensor<21x2xi1>, tensor<i1>) -> tensor<21xi1>
  return %1 : tensor<21xi1>
}
