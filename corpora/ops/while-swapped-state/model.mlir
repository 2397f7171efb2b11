func.func @main(%arg0: tensor<17xi32>, %arg1: tensor<17xi32>) -> tensor<17xi32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %12:3 = "stablehlo.while"(%0, %arg0, %arg1) ({
  ^bb0(%1: tensor<i32>, %2: tensor<17xi32>, %3: tensor<17xi32>):
    %4 = stablehlo.constant dense<11> : tensor<i32>
    %5 = stablehlo.compare LT, %1, %4 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %5 : tensor<i1>
  }, {
  ^bb0(%6: tensor<i32>, %7: tensor<17xi32>, %8: tensor<17xi32>):
    %9 = stablehlo.constant dense<1> : tensor<i32>
    %10 = stablehlo.add %6, %9 : tensor<i32>
    %11 = stablehlo.add %7, %8 : tensor<17xi32>
    stablehlo.return %10, %8, %11 : tensor<i32>, tensor<17xi32>, tensor<17xi32>
  }) : (tensor<i32>, tensor<17xi32>, tensor<17xi32>) -> (tensor<i32>, tensor<17xi32>, tensor<17xi32>)
  return %12#2 : tensor<17xi32>
}
