module {
  func.func public @main(%arg0: tensor<3x2x2x3x2xi32>, %arg1: tensor<3x3x2x1x2x2xi32>, %arg2: tensor<3x3x2x1x2xi32>, %arg3: tensor<i32>) -> tensor<3x3x2x1x2x2xi32> {
    %0 = stablehlo.reshape %arg0 : (tensor<3x2x2x3x2xi32>) -> tensor<3x2x2x1x3x2xi32>
    %1 = stablehlo.reshape %0 : (tensor<3x2x2x1x3x2xi32>) -> tensor<3x3x2x1x2x2xi32>
    %c = stablehlo.constant dense<0> : tensor<1xi32>
    %2 = stablehlo.pad %arg0, %arg3, low = [0, 1, 0, 0, 0], high = [0, 0, 0, -2, 0], interior = [0, 0, 0, 0, 0] : (tensor<3x2x2x3x2xi32>, tensor<i32>) -> tensor<3x3x2x1x2xi32>
    %3:2 = "stablehlo.scatter"(%1, %arg1, %c, %2, %arg2) <{indices_are_sorted = true, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0, 1, 2, 3, 4], inserted_window_dims = [4], scatter_dims_to_operand_dims = [4]>, unique_indices = true}> ({
    ^bb0(%arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<i32>, %arg7: tensor<i32>):
      stablehlo.return %arg6, %arg7 : tensor<i32>, tensor<i32>
    }) : (tensor<3x3x2x1x2x2xi32>, tensor<3x3x2x1x2x2xi32>, tensor<1xi32>, tensor<3x3x2x1x2xi32>, tensor<3x3x2x1x2xi32>) -> (tensor<3x3x2x1x2x2xi32>, tensor<3x3x2x1x2x2xi32>)
    return %3#0 : tensor<3x3x2x1x2x2xi32>
  }
}
