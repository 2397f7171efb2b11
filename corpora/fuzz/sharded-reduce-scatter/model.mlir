module attributes {mhlo.num_partitions = 6 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=3]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}, {name = "b", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<6x6xi32>, %arg2: tensor<2x2xi32>) -> (tensor<2x18xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {"b"}]>}) {
    %0 = sdy.manual_computation(%arg1, %arg0, %arg2) in_shardings=[<@mesh, [{"b"}, {"a"}]>, <@mesh, []>, <@mesh, [{}, {}]>] out_shardings=[<@mesh, [{}, {"a", "b"}]>] manual_axes={"a", "b"} (%arg3: tensor<2x3xi32>, %arg4: tensor<i32>, %arg5: tensor<2x2xi32>) {
      %1 = stablehlo.concatenate %arg3, %arg3, %arg3, %arg3, %arg3, %arg3, dim = 1 : (tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x18xi32>
      %2 = "stablehlo.reduce_scatter"(%1) <{channel_handle = #stablehlo.channel_handle<handle = 6, type = 1>, replica_groups = dense<[[0, 3, 1, 4, 2, 5]]> : tensor<1x6xi64>, scatter_dimension = 1 : i64, use_global_device_ids}> ({
      ^bb0(%arg6: tensor<i32>, %arg7: tensor<i32>):
        %3 = stablehlo.add %arg6, %arg7 : tensor<i32>
        stablehlo.return %3 : tensor<i32>
      }) : (tensor<2x18xi32>) -> tensor<2x3xi32>
      sdy.return %2 : tensor<2x3xi32>
    } : (tensor<6x6xi32>, tensor<i32>, tensor<2x2xi32>) -> tensor<2x18xi32>
    return %0 : tensor<2x18xi32>
  }
}
