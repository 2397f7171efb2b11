func.func @main(%arg0: tensor<5xcomplex<f32>>, %arg1: tensor<5xcomplex<f32>>) -> tensor<5xcomplex<f32>> {
  %0 = stablehlo.add %arg0, %arg1 : tensor<5xcomplex<f32>>
  return %0 : tensor<5xcomplex<f32>>
}
