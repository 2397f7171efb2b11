func.func @main(%arg0: tensor<5x33xbf16>) -> tensor<5xbf16> {
  %0 = stablehlo.constant dense<0.0> : tensor<bf16>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.add across dimensions = [1] : (tensor<5x33xbf16>, tensor<bf16>) -> tensor<5xbf16>
  return %1 : tensor<5xbf16>
}
