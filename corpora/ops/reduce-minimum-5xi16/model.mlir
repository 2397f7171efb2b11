func.func @main(%arg0: tensor<5xi16>) -> tensor<5xi16> {
  %0 = stablehlo.constant dense<32767> : tensor<i16>
  %1 = stablehlo.reduce(%arg0 init: %0) applies stablehlo.minimum across dimensions = [] : (tensor<5xi16>, tensor<i16>) -> tensor<5xi16>
  return %1 : tensor<5xi16>
}
