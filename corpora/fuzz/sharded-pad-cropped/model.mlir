module attributes {mhlo.num_partitions = 3 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=3]> {stablehlo.mesh = {axes = [{name = "a", size = 3 : i64}]}}
  func.func public @main(%arg0: tensor<1x2xi32>, %arg1: tensor<i32>) -> tensor<1x1xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {"a"}]> : tensor<1x2xi32>
    %1 = stablehlo.pad %0, %arg1, low = [0, -2], high = [0, 1], interior = [0, 0] : (tensor<1x2xi32>, tensor<i32>) -> tensor<1x1xi32>
    return %1 : tensor<1x1xi32>
  }
}
