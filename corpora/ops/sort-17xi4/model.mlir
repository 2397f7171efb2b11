func.func @main(%arg0: tensor<17xi4>) -> tensor<17xi4> {
  %3 = "stablehlo.sort"(%arg0) ({
  ^bb0(%0: tensor<i4>, %1: tensor<i4>):
    %2 = stablehlo.compare LT, %0, %1 : (tensor<i4>, tensor<i4>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  }) {dimension = 0, is_stable = true} : (tensor<17xi4>) -> tensor<17xi4>
  return %3 : tensor<17xi4>
}
