func.func @main(%arg0: tensor<i64>) -> tensor<i32> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %20:2 = "stablehlo.while"(%arg0, %0) ({
  ^bb0(%1: tensor<i64>, %2: tensor<i32>):
    %3 = stablehlo.constant dense<1> : tensor<i64>
    %4 = stablehlo.compare NE, %1, %3 : (tensor<i64>, tensor<i64>) -> tensor<i1>
    stablehlo.return %4 : tensor<i1>
  }, {
  ^bb0(%5: tensor<i64>, %6: tensor<i32>):
    %7 = stablehlo.constant dense<1> : tensor<i64>
    %8 = stablehlo.and %5, %7 : tensor<i64>
    %9 = stablehlo.constant dense<0> : tensor<i64>
    %10 = stablehlo.compare EQ, %8, %9 : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %11 = stablehlo.constant dense<1> : tensor<i64>
    %12 = stablehlo.shift_right_arithmetic %5, %11 : tensor<i64>
    %13 = stablehlo.constant dense<3> : tensor<i64>
    %14 = stablehlo.multiply %5, %13 : tensor<i64>
    %15 = stablehlo.constant dense<1> : tensor<i64>
    %16 = stablehlo.add %14, %15 : tensor<i64>
    %17 = stablehlo.select %10, %12, %16 : (tensor<i1>, tensor<i64>, tensor<i64>) -> tensor<i64>
    %18 = stablehlo.constant dense<1> : tensor<i32>
    %19 = stablehlo.add %6, %18 : tensor<i32>
    stablehlo.return %17, %19 : tensor<i64>, tensor<i32>
  }) : (tensor<i64>, tensor<i32>) -> (tensor<i64>, tensor<i32>)
  return %20#1 : tensor<i32>
}
