func.func @main(%arg0: tensor<f16>, %arg1: tensor<17xf16>, %arg2: tensor<f16>) -> tensor<17xf16> {
  %0 = stablehlo.clamp %arg0, %arg1, %arg2 : (tensor<f16>, tensor<17xf16>, tensor<f16>) -> tensor<17xf16>
  return %0 : tensor<17xf16>
}
