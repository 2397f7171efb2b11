module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<8xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}, %arg1: tensor<i32>) -> tensor<25xi32> {
    %0 = stablehlo.pad %arg0, %arg1, low = [3], high = [0], interior = [2] : (tensor<8xi32>, tensor<i32>) -> tensor<25xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"a"}]> : tensor<25xi32>
    return %1 : tensor<25xi32>
  }
}
