func.func @main(%arg0: tensor<5xi32>) -> tensor<5xi32> {
  %0 = stablehlo.create_token : !stablehlo.token
  %1 = stablehlo.after_all %0, %0 : !stablehlo.token
  %2 = stablehlo.constant dense<3> : tensor<5xi32>
  %3 = stablehlo.multiply %arg0, %2 : tensor<5xi32>
  return %3 : tensor<5xi32>
}
