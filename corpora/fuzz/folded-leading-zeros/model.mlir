module {
  func.func public @main() -> tensor<1x1xi8> {
    %c = stablehlo.constant dense<-19> : tensor<1x1xi8>
    %0 = stablehlo.count_leading_zeros %c : tensor<1x1xi8>
    return %0 : tensor<1x1xi8>
  }
}
