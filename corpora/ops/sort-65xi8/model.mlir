func.func @main(%arg0: tensor<65xi8>) -> tensor<65xi8> {
  %3 = "stablehlo.sort"(%arg0) ({
  ^bb0(%0: tensor<i8>, %1: tensor<i8>):
    %2 = stablehlo.compare LT, %0, %1 : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %2 : tensor<i1>
  }) {dimension = 0, is_stable = true} : (tensor<65xi8>) -> tensor<65xi8>
  return %3 : tensor<65xi8>
}
