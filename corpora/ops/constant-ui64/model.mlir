func.func @main() -> tensor<4xui64> {
  %0 = stablehlo.constant dense<[0, 9223372036854775808, 18446744073709551615, 9007199254740993]> : tensor<4xui64>
  return %0 : tensor<4xui64>
}
