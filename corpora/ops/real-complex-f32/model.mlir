func.func @main(%arg0: tensor<3x3xcomplex<f32>>) -> tensor<3x3xf32> {
  %0 = stablehlo.real %arg0 : (tensor<3x3xcomplex<f32>>) -> tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}
