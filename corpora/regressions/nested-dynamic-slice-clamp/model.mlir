func.func @main(%arg0: tensor<12xi32>, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<2xi32> {
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [5] : (tensor<12xi32>, tensor<i32>) -> tensor<5xi32>
  %1 = stablehlo.dynamic_slice %0, %arg2, sizes = [2] : (tensor<5xi32>, tensor<i32>) -> tensor<2xi32>
  return %1 : tensor<2xi32>
}
