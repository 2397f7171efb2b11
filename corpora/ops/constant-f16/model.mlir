func.func @main() -> tensor<4xf16> {
  %0 = stablehlo.constant dense<[-0.0, 65504.0, 0xFC00, 0.125]> : tensor<4xf16>
  return %0 : tensor<4xf16>
}
