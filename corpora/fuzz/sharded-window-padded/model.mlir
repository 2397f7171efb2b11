module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2, "c"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}, {name = "b", size = 2 : i64}, {name = "c", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<f32>, %arg1: tensor<14x3xf32>) -> tensor<29x1xf32> {
    %0 = sdy.sharding_constraint %arg1 <@mesh, [{"a"}, {"c", "b"}]> : tensor<14x3xf32>
    %1 = "stablehlo.reduce_window"(%0, %arg0) <{base_dilations = array<i64: 2, 1>, padding = dense<[[1, 1], [0, 0]]> : tensor<2x2xi64>, window_dilations = array<i64: 1, 1>, window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 3>}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %2 = stablehlo.add %arg3, %arg2 : tensor<f32>
      stablehlo.return %2 : tensor<f32>
    }) : (tensor<14x3xf32>, tensor<f32>) -> tensor<29x1xf32>
    return %1 : tensor<29x1xf32>
  }
}
