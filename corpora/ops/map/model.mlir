func.func @main(%arg0: tensor<3x5xi32>, %arg1: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %5 = "stablehlo.map"(%arg0, %arg1) ({
  ^bb0(%0: tensor<i32>, %1: tensor<i32>):
    %2 = stablehlo.add %0, %1 : tensor<i32>
    %3 = stablehlo.subtract %0, %1 : tensor<i32>
    %4 = stablehlo.multiply %2, %3 : tensor<i32>
    stablehlo.return %4 : tensor<i32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<3x5xi32>, tensor<3x5xi32>) -> tensor<3x5xi32>
  return %5 : tensor<3x5xi32>
}
