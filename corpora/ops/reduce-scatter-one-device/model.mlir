func.func @main(%arg0: tensor<3x5xi32>) -> tensor<3x5xi32> {
  %3 = "stablehlo.reduce_scatter"(%arg0) ({
  ^bb0(%0: tensor<i32>, %1: tensor<i32>):
    %2 = stablehlo.add %0, %1 : tensor<i32>
    stablehlo.return %2 : tensor<i32>
  }) {scatter_dimension = 0, replica_groups = dense<0> : tensor<1x1xi64>} : (tensor<3x5xi32>) -> tensor<3x5xi32>
  return %3 : tensor<3x5xi32>
}
