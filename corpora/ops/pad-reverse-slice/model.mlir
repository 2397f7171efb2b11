func.func @main(%arg0: tensor<13xi32>, %arg1: tensor<i32>) -> tensor<13xi32> {
  %0 = stablehlo.pad %arg0, %arg1, low = [2], high = [-1], interior = [1] : (tensor<13xi32>, tensor<i32>) -> tensor<26xi32>
  %1 = stablehlo.reverse %0, dims = [0] : (tensor<26xi32>) -> tensor<26xi32>
  %2 = stablehlo.slice %1 [1:14] : (tensor<26xi32>) -> tensor<13xi32>
  %3 = stablehlo.xor %2, %arg0 : tensor<13xi32>
  return %3 : tensor<13xi32>
}
