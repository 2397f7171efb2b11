func.func @main(%arg0: tensor<5x13xi16>) -> tensor<5xi32> {
  %0 = stablehlo.iota dim = 1 : tensor<5x13xi32>
  %1 = stablehlo.constant dense<-32768> : tensor<i16>
  %2 = stablehlo.constant dense<2147483647> : tensor<i32>
  %14:2 = "stablehlo.reduce"(%arg0, %0, %1, %2) ({
  ^bb0(%3: tensor<i16>, %4: tensor<i32>, %5: tensor<i16>, %6: tensor<i32>):
    %7 = stablehlo.compare GT, %3, %5 : (tensor<i16>, tensor<i16>) -> tensor<i1>
    %8 = stablehlo.compare EQ, %3, %5 : (tensor<i16>, tensor<i16>) -> tensor<i1>
    %9 = stablehlo.compare LT, %4, %6 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %10 = stablehlo.and %8, %9 : tensor<i1>
    %11 = stablehlo.or %7, %10 : tensor<i1>
    %12 = stablehlo.select %11, %3, %5 : (tensor<i1>, tensor<i16>, tensor<i16>) -> tensor<i16>
    %13 = stablehlo.select %11, %4, %6 : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
    stablehlo.return %12, %13 : tensor<i16>, tensor<i32>
  }) {dimensions = array<i64: 1>} : (tensor<5x13xi16>, tensor<5x13xi32>, tensor<i16>, tensor<i32>) -> (tensor<5xi16>, tensor<5xi32>)
  return %14#1 : tensor<5xi32>
}
