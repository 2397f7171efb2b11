func.func @main() -> tensor<65xui8> {
  %0 = stablehlo.iota dim = 0 : tensor<65xui8>
  return %0 : tensor<65xui8>
}
