func.func @main(%arg0: tensor<37xui8>) -> tensor<ui32> {
  %0 = stablehlo.constant dense<4294967295> : tensor<ui32>
  %1 = stablehlo.constant dense<0> : tensor<i32>
  %31:2 = "stablehlo.while"(%1, %0) ({
  ^bb0(%2: tensor<i32>, %3: tensor<ui32>):
    %4 = stablehlo.constant dense<37> : tensor<i32>
    %5 = stablehlo.compare LT, %2, %4 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %5 : tensor<i1>
  }, {
  ^bb0(%6: tensor<i32>, %7: tensor<ui32>):
    %8 = stablehlo.constant dense<1> : tensor<i32>
    %9 = stablehlo.add %6, %8 : tensor<i32>
    %10 = stablehlo.dynamic_slice %arg0, %6, sizes = [1] : (tensor<37xui8>, tensor<i32>) -> tensor<1xui8>
    %11 = stablehlo.reshape %10 : (tensor<1xui8>) -> tensor<ui8>
    %12 = stablehlo.convert %11 : (tensor<ui8>) -> tensor<ui32>
    %13 = stablehlo.xor %7, %12 : tensor<ui32>
    %14 = stablehlo.constant dense<0> : tensor<i32>
    %30:2 = "stablehlo.while"(%14, %13) ({
    ^bb0(%15: tensor<i32>, %16: tensor<ui32>):
      %17 = stablehlo.constant dense<8> : tensor<i32>
      %18 = stablehlo.compare LT, %15, %17 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %18 : tensor<i1>
    }, {
    ^bb0(%19: tensor<i32>, %20: tensor<ui32>):
      %21 = stablehlo.constant dense<1> : tensor<i32>
      %22 = stablehlo.add %19, %21 : tensor<i32>
      %23 = stablehlo.constant dense<1> : tensor<ui32>
      %24 = stablehlo.shift_right_logical %20, %23 : tensor<ui32>
      %25 = stablehlo.constant dense<1> : tensor<ui32>
      %26 = stablehlo.and %20, %25 : tensor<ui32>
      %27 = stablehlo.constant dense<3988292384> : tensor<ui32>
      %28 = stablehlo.multiply %26, %27 : tensor<ui32>
      %29 = stablehlo.xor %24, %28 : tensor<ui32>
      stablehlo.return %22, %29 : tensor<i32>, tensor<ui32>
    }) : (tensor<i32>, tensor<ui32>) -> (tensor<i32>, tensor<ui32>)
    stablehlo.return %9, %30#1 : tensor<i32>, tensor<ui32>
  }) : (tensor<i32>, tensor<ui32>) -> (tensor<i32>, tensor<ui32>)
  %32 = stablehlo.not %31#1 : tensor<ui32>
  return %32 : tensor<ui32>
}
