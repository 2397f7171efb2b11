module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=3]> {stablehlo.mesh = {axes = [{name = "a", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<4xi32>, %arg1: tensor<i32>) -> tensor<1xi32> {
    %0 = stablehlo.pad %arg0, %arg1, low = [0], high = [-3], interior = [0] : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"a"}]> : tensor<1xi32>
    return %1 : tensor<1xi32>
  }
}
