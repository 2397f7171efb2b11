module {
  func.func public @main(%arg0: tensor<1xi8>, %arg1: tensor<1xi8>) -> tensor<1xi8> {
    %0 = stablehlo.compare GT, %arg1, %arg1 : (tensor<1xi8>, tensor<1xi8>) -> tensor<1xi1>
    %1 = stablehlo.sign %arg0 : tensor<1xi8>
    %2 = stablehlo.convert %0 : (tensor<1xi1>) -> tensor<1xi8>
    %3 = stablehlo.minimum %2, %1 : tensor<1xi8>
    %4 = stablehlo.sign %3 : tensor<1xi8>
    return %4 : tensor<1xi8>
  }
}
