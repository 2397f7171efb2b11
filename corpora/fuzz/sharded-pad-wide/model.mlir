module attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 4 : i64}, {name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<2x1xi32>) -> tensor<17x1xi32> {
    %0 = stablehlo.pad %arg1, %arg0, low = [5, 0], high = [10, 0], interior = [0, 0] : (tensor<2x1xi32>, tensor<i32>) -> tensor<17x1xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"b", "a"}, {}]> : tensor<17x1xi32>
    return %1 : tensor<17x1xi32>
  }
}
