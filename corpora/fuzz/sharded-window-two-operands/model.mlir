module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<2x2x5xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {}, {}]>}, %arg1: tensor<2x2x5xi32>, %arg2: tensor<i32>, %arg3: tensor<i32>) -> (tensor<2x2x3xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"a"}, {}]>}) {
    %0:2 = "stablehlo.reduce_window"(%arg0, %arg1, %arg2, %arg3) <{base_dilations = array<i64: 1, 1, 1>, padding = dense<0> : tensor<3x2xi64>, window_dilations = array<i64: 1, 1, 1>, window_dimensions = array<i64: 1, 1, 3>, window_strides = array<i64: 1, 1, 1>}> ({
    ^bb0(%arg4: tensor<i32>, %arg5: tensor<i32>, %arg6: tensor<i32>, %arg7: tensor<i32>):
      %1 = stablehlo.and %arg4, %arg6 : tensor<i32>
      %2 = stablehlo.multiply %arg5, %arg7 : tensor<i32>
      stablehlo.return %1, %2 : tensor<i32>, tensor<i32>
    }) : (tensor<2x2x5xi32>, tensor<2x2x5xi32>, tensor<i32>, tensor<i32>) -> (tensor<2x2x3xi32>, tensor<2x2x3xi32>)
    return %0#1 : tensor<2x2x3xi32>
  }
}
