func.func @main(%arg0: tensor<17xui8>, %arg1: tensor<ui8>) -> tensor<32xui8> {
  %0 = stablehlo.pad %arg0, %arg1, low = [3], high = [12], interior = [0] : (tensor<17xui8>, tensor<ui8>) -> tensor<32xui8>
  return %0 : tensor<32xui8>
}
