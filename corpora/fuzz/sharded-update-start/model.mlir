module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<2x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {}]>}, %arg3: tensor<1x1xi32>) -> tensor<2x1xi32> {
    %0 = stablehlo.dynamic_update_slice %arg2, %arg3, %arg0, %arg1 : (tensor<2x1xi32>, tensor<1x1xi32>, tensor<i32>, tensor<i32>) -> tensor<2x1xi32>
    return %0 : tensor<2x1xi32>
  }
}
