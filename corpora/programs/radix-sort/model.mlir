func.func @main(%arg0: tensor<37xui16>) -> tensor<37xui16> {
  %0 = stablehlo.constant dense<0> : tensor<i32>
  %38:2 = "stablehlo.while"(%0, %arg0) ({
  ^bb0(%1: tensor<i32>, %2: tensor<37xui16>):
    %3 = stablehlo.constant dense<16> : tensor<i32>
    %4 = stablehlo.compare LT, %1, %3 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %4 : tensor<i1>
  }, {
  ^bb0(%5: tensor<i32>, %6: tensor<37xui16>):
    %7 = stablehlo.constant dense<1> : tensor<i32>
    %8 = stablehlo.add %5, %7 : tensor<i32>
    %9 = stablehlo.convert %6 : (tensor<37xui16>) -> tensor<37xi32>
    %10 = stablehlo.broadcast_in_dim %5, dims = [] : (tensor<i32>) -> tensor<37xi32>
    %11 = stablehlo.shift_right_arithmetic %9, %10 : tensor<37xi32>
    %12 = stablehlo.constant dense<1> : tensor<37xi32>
    %13 = stablehlo.and %11, %12 : tensor<37xi32>
    %14 = stablehlo.constant dense<1> : tensor<37xi32>
    %15 = stablehlo.xor %13, %14 : tensor<37xi32>
    %16 = stablehlo.constant dense<0> : tensor<i32>
    %17 = stablehlo.reduce(%15 init: %16) applies stablehlo.add across dimensions = [0] : (tensor<37xi32>, tensor<i32>) -> tensor<i32>
    %18 = stablehlo.broadcast_in_dim %17, dims = [] : (tensor<i32>) -> tensor<37xi32>
    %19 = stablehlo.constant dense<0> : tensor<i32>
    %23 = "stablehlo.reduce_window"(%13, %19) ({
    ^bb0(%20: tensor<i32>, %21: tensor<i32>):
      %22 = stablehlo.add %20, %21 : tensor<i32>
      stablehlo.return %22 : tensor<i32>
    }) {window_dimensions = array<i64: 37>, padding = dense<[[36, 0]]> : tensor<1x2xi64>} : (tensor<37xi32>, tensor<i32>) -> tensor<37xi32>
    %24 = stablehlo.add %18, %23 : tensor<37xi32>
    %25 = stablehlo.convert %13 : (tensor<37xi32>) -> tensor<37xi1>
    %26 = stablehlo.constant dense<0> : tensor<i32>
    %30 = "stablehlo.reduce_window"(%15, %26) ({
    ^bb0(%27: tensor<i32>, %28: tensor<i32>):
      %29 = stablehlo.add %27, %28 : tensor<i32>
      stablehlo.return %29 : tensor<i32>
    }) {window_dimensions = array<i64: 37>, padding = dense<[[36, 0]]> : tensor<1x2xi64>} : (tensor<37xi32>, tensor<i32>) -> tensor<37xi32>
    %31 = stablehlo.select %25, %24, %30 : (tensor<37xi1>, tensor<37xi32>, tensor<37xi32>) -> tensor<37xi32>
    %32 = stablehlo.constant dense<1> : tensor<37xi32>
    %33 = stablehlo.subtract %31, %32 : tensor<37xi32>
    %34 = stablehlo.reshape %33 : (tensor<37xi32>) -> tensor<37x1xi32>
    %37 = "stablehlo.scatter"(%6, %34, %6) ({
    ^bb0(%35: tensor<ui16>, %36: tensor<ui16>):
      stablehlo.return %36 : tensor<ui16>
    }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<37xui16>, tensor<37x1xi32>, tensor<37xui16>) -> tensor<37xui16>
    stablehlo.return %8, %37 : tensor<i32>, tensor<37xui16>
  }) : (tensor<i32>, tensor<37xui16>) -> (tensor<i32>, tensor<37xui16>)
  return %38#1 : tensor<37xui16>
}
