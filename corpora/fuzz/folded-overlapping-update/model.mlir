module {
  func.func public @main() -> tensor<4xi32> {
    %c = stablehlo.constant dense<[-483, -443, 531, -700]> : tensor<4xi32>
    %0 = stablehlo.slice %c [0:3] : (tensor<4xi32>) -> tensor<3xi32>
    %c_0 = stablehlo.constant dense<2147483647> : tensor<i32>
    %1 = stablehlo.dynamic_update_slice %c, %0, %c_0 : (tensor<4xi32>, tensor<3xi32>, tensor<i32>) -> tensor<4xi32>
    return %1 : tensor<4xi32>
  }
}
