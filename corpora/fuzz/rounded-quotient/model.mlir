module {
  func.func public @main(%arg0: tensor<4100xui8>, %arg1: tensor<4100xui8>, %arg2: tensor<ui8>) -> tensor<ui8> {
    %0 = stablehlo.divide %arg0, %arg1 : tensor<4100xui8>
    %1 = stablehlo.reduce(%0 init: %arg2) applies stablehlo.maximum across dimensions = [0] : (tensor<4100xui8>, tensor<ui8>) -> tensor<ui8>
    return %1 : tensor<ui8>
  }
}
