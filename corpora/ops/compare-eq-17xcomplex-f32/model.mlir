func.func @main(%arg0: tensor<17xcomplex<f32>>, %arg1: tensor<17xcomplex<f32>>) -> tensor<17xi1> {
  %0 = stablehlo.compare EQ, %arg0, %arg1 : (tensor<17xcomplex<f32>>, tensor<17xcomplex<f32>>) -> tensor<17xi1>
  return %0 : tensor<17xi1>
}
