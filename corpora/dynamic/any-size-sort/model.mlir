func.func @main(%arg0: tensor<?x3xi16>) -> tensor<3x?xi16> {
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<?x3xi16>) -> tensor<3x?xi16>
  %4 = "stablehlo.sort"(%0) ({
  ^bb0(%1: tensor<i16>, %2: tensor<i16>):
    %3 = stablehlo.compare LT, %1, %2 : (tensor<i16>, tensor<i16>) -> tensor<i1>
    stablehlo.return %3 : tensor<i1>
  }) {dimension = 1, is_stable = true} : (tensor<3x?xi16>) -> tensor<3x?xi16>
  return %4 : tensor<3x?xi16>
}
