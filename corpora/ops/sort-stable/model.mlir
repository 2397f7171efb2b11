func.func @main(%arg0: tensor<65xi32>) -> tensor<65xi32> {
  %0 = stablehlo.iota dim = 0 : tensor<65xi32>
  %6:2 = "stablehlo.sort"(%arg0, %0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<i32>, %3: tensor<i32>, %4: tensor<i32>):
    %5 = stablehlo.compare LT, %1, %2 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %5 : tensor<i1>
  }) {dimension = 0, is_stable = true} : (tensor<65xi32>, tensor<65xi32>) -> (tensor<65xi32>, tensor<65xi32>)
  return %6#1 : tensor<65xi32>
}
