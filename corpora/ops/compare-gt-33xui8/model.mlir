func.func @main(%arg0: tensor<33xui8>, %arg1: tensor<33xui8>) -> tensor<33xi1> {
  %0 = stablehlo.compare GT, %arg0, %arg1 : (tensor<33xui8>, tensor<33xui8>) -> tensor<33xi1>
  return %0 : tensor<33xi1>
}
