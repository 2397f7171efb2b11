func.func @main(%arg0: tensor<3x3xi64>) -> tensor<3x3xi64> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %20:2 = "stablehlo.while"(%0, %arg0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<3x3xi64>):
    %3 = stablehlo.constant dense<3> : tensor<i32>
    %4 = stablehlo.compare LT, %1, %3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %4 : tensor<i1>
  }, {
  ^bb0(%5: tensor<i32>, %6: tensor<3x3xi64>):
    %7 = stablehlo.constant dense<1> : tensor<i32>
    %8 = stablehlo.add %5, %7 : tensor<i32>
    %9 = stablehlo.constant dense<0> : tensor<i32>
    %19:2 = "stablehlo.while"(%9, %6) ({
    ^bb0(%10: tensor<i32>, %11: tensor<3x3xi64>):
      %12 = stablehlo.constant dense<5> : tensor<i32>
      %13 = stablehlo.compare LT, %10, %12 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %13 : tensor<i1>
    }, {
    ^bb0(%14: tensor<i32>, %15: tensor<3x3xi64>):
      %16 = stablehlo.constant dense<1> : tensor<i32>
      %17 = stablehlo.add %14, %16 : tensor<i32>
      %18 = stablehlo.add %15, %6 : tensor<3x3xi64>
      stablehlo.return %17, %18 : tensor<i32>, tensor<3x3xi64>
    }) : (tensor<i32>, tensor<3x3xi64>) -> (tensor<i32>, tensor<3x3xi64>)
    stablehlo.return %8, %19#1 : tensor<i32>, tensor<3x3xi64>
  }) : (tensor<i32>, tensor<3x3xi64>) -> (tensor<i32>, tensor<3x3xi64>)
  return %20#1 : tensor<3x3xi64>
}
