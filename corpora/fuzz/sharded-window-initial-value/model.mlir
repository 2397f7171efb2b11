module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["c"=2]> {stablehlo.mesh = {axes = [{name = "c", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<7x14x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}, {"c"}]>}, %arg1: tensor<i32>, %arg2: tensor<i32>) -> tensor<6x11x3xi32> {
    %0:2 = "stablehlo.reduce_window"(%arg0, %arg0, %arg1, %arg2) <{base_dilations = array<i64: 1, 1, 1>, padding = dense<[[0, 0], [0, 0], [0, 1]]> : tensor<3x2xi64>, window_dilations = array<i64: 1, 1, 1>, window_dimensions = array<i64: 2, 4, 1>, window_strides = array<i64: 1, 1, 1>}> ({
    ^bb0(%arg3: tensor<i32>, %arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<i32>):
      %1 = stablehlo.and %arg5, %arg3 : tensor<i32>
      %2 = stablehlo.add %arg6, %arg4 : tensor<i32>
      stablehlo.return %1, %2 : tensor<i32>, tensor<i32>
    }) : (tensor<7x14x2xi32>, tensor<7x14x2xi32>, tensor<i32>, tensor<i32>) -> (tensor<6x11x3xi32>, tensor<6x11x3xi32>)
    return %0#1 : tensor<6x11x3xi32>
  }
}
