func.func @main(%arg0: tensor<5xi32>) -> tensor<5xi32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %10:2 = "stablehlo.while"(%0, %arg0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<5xi32>):
    %3 = stablehlo.constant dense<0> : tensor<i32>
    %4 = stablehlo.compare LT, %1, %3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %4 : tensor<i1>
  }, {
  ^bb0(%5: tensor<i32>, %6: tensor<5xi32>):
    %7 = stablehlo.constant dense<1> : tensor<i32>
    %8 = stablehlo.add %5, %7 : tensor<i32>
    %9 = stablehlo.add %6, %6 : tensor<5xi32>
    stablehlo.return %8, %9 : tensor<i32>, tensor<5xi32>
  }) : (tensor<i32>, tensor<5xi32>) -> (tensor<i32>, tensor<5xi32>)
  return %10#1 : tensor<5xi32>
}
