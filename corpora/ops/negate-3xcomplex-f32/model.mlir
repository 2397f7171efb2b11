func.func @main(%arg0: tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>> {
  %0 = stablehlo.negate %arg0 : tensor<3xcomplex<f32>>
  return %0 : tensor<3xcomplex<f32>>
}
