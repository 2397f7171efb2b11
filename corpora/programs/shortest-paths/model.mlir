func.func @main(%arg0: tensor<7x7xi32>) -> tensor<7x7xi32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %16:2 = "stablehlo.while"(%0, %arg0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<7x7xi32>):
    %3 = stablehlo.constant dense<7> : tensor<i32>
    %4 = stablehlo.compare LT, %1, %3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %4 : tensor<i1>
  }, {
  ^bb0(%5: tensor<i32>, %6: tensor<7x7xi32>):
    %7 = stablehlo.constant dense<1> : tensor<i32>
    %8 = stablehlo.add %5, %7 : tensor<i32>
    %9 = stablehlo.constant dense<0> : tensor<i32>
    %10 = stablehlo.dynamic_slice %6, %9, %5, sizes = [7, 1] : (tensor<7x7xi32>, tensor<i32>, tensor<i32>) -> tensor<7x1xi32>
    %11 = stablehlo.broadcast_in_dim %10, dims = [0, 1] : (tensor<7x1xi32>) -> tensor<7x7xi32>
    %12 = stablehlo.dynamic_slice %6, %5, %9, sizes = [1, 7] : (tensor<7x7xi32>, tensor<i32>, tensor<i32>) -> tensor<1x7xi32>
    %13 = stablehlo.broadcast_in_dim %12, dims = [0, 1] : (tensor<1x7xi32>) -> tensor<7x7xi32>
    %14 = stablehlo.add %11, %13 : tensor<7x7xi32>
    %15 = stablehlo.minimum %6, %14 : tensor<7x7xi32>
    stablehlo.return %8, %15 : tensor<i32>, tensor<7x7xi32>
  }) : (tensor<i32>, tensor<7x7xi32>) -> (tensor<i32>, tensor<7x7xi32>)
  return %16#1 : tensor<7x7xi32>
}
