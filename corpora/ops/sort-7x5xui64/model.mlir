func.func @main(%arg0: tensor<7x5xui64>) -> tensor<7x5xui64> {
  %3 = "stablehlo.sort"(%arg0) ({
  ^bb0(%0: tensor<ui64>, %1: tensor<ui64>):
    %2 = stablehlo.compare GT, %0, %1 : (tensor<ui64>, tensor<ui64>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  }) {dimension = 0, is_stable = true} : (tensor<7x5xui64>) -> tensor<7x5xui64>
  return %3 : tensor<7x5xui64>
}
