func.func @main(%arg0: tensor<2x10x10x4xi8>, %arg1: tensor<3x3x4x8xi8>, %arg2: tensor<8xi32>) -> tensor<2x5x5x8xi8> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) {dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, padding = dense<[[1, 1], [1, 1]]> : tensor<2x2xi64>, feature_group_count = 1, batch_group_count = 1} : (tensor<2x10x10x4xi8>, tensor<3x3x4x8xi8>) -> tensor<2x10x10x8xi32>
  %1 = stablehlo.broadcast_in_dim %arg2, dims = [3] : (tensor<8xi32>) -> tensor<2x10x10x8xi32>
  %2 = stablehlo.add %0, %1 : tensor<2x10x10x8xi32>
  %3 = stablehlo.constant dense<0> : tensor<2x10x10x8xi32>
  %4 = stablehlo.maximum %2, %3 : tensor<2x10x10x8xi32>
  %5 = stablehlo.constant dense<-128> : tensor<i32>
  %6 = stablehlo.constant dense<127> : tensor<i32>
  %7 = stablehlo.constant dense<512> : tensor<2x10x10x8xi32>
  %8 = stablehlo.add %4, %7 : tensor<2x10x10x8xi32>
  %9 = stablehlo.constant dense<10> : tensor<2x10x10x8xi32>
  %10 = stablehlo.shift_right_arithmetic %8, %9 : tensor<2x10x10x8xi32>
  %11 = stablehlo.clamp %5, %10, %6 : (tensor<i32>, tensor<2x10x10x8xi32>, tensor<i32>) -> tensor<2x10x10x8xi32>
  %12 = stablehlo.convert %11 : (tensor<2x10x10x8xi32>) -> tensor<2x10x10x8xi8>
  %13 = stablehlo.constant dense<-128> : tensor<i8>
  %17 = "stablehlo.reduce_window"(%12, %13) ({
  ^bb0(%14: tensor<i8>, %15: tensor<i8>):
    %16 = stablehlo.maximum %14, %15 : tensor<i8>
    stablehlo.return %16 : tensor<i8>
  }) {window_dimensions = array<i64: 1, 2, 2, 1>, window_strides = array<i64: 1, 2, 2, 1>} : (tensor<2x10x10x8xi8>, tensor<i8>) -> tensor<2x5x5x8xi8>
  return %17 : tensor<2x5x5x8xi8>
}
