func.func @main(%arg0: tensor<17xf32>, %arg1: tensor<17xf32>) -> tensor<17xcomplex<f32>> {
  %0 = "stablehlo.complex"(%arg0, %arg1) : (tensor<17xf32>, tensor<17xf32>) -> tensor<17xcomplex<f32>>
  return %0 : tensor<17xcomplex<f32>>
}
