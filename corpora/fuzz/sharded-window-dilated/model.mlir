module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=3]> {stablehlo.mesh = {axes = [{name = "a", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<4xi32>, %arg1: tensor<i32>) -> tensor<5xi32> {
    %0 = "stablehlo.reduce_window"(%arg0, %arg1) <{base_dilations = array<i64: 2>, padding = dense<0> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 3>, window_strides = array<i64: 1>}> ({
    ^bb0(%arg2: tensor<i32>, %arg3: tensor<i32>):
      %2 = stablehlo.or %arg3, %arg2 : tensor<i32>
      stablehlo.return %2 : tensor<i32>
    }) : (tensor<4xi32>, tensor<i32>) -> tensor<5xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"a"}]> : tensor<5xi32>
    return %1 : tensor<5xi32>
  }
}
