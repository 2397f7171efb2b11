module {
  func.func public @main(%arg0: tensor<1xi32>, %arg1: tensor<i32>, %arg2: tensor<1xi32>, %arg3: tensor<1xi32>) -> tensor<1xi32> {
    %0 = stablehlo.negate %arg0 : tensor<1xi32>
    %1 = stablehlo.clamp %arg1, %arg3, %0 : (tensor<i32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    %2 = stablehlo.minimum %1, %arg2 : tensor<1xi32>
    return %2 : tensor<1xi32>
  }
}
