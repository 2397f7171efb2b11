module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<8xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"b", ?}]>}, %arg1: tensor<i32>) -> tensor<21xi32> {
    %0 = stablehlo.pad %arg0, %arg1, low = [-1], high = [0], interior = [2] : (tensor<8xi32>, tensor<i32>) -> tensor<21xi32>
    return %0 : tensor<21xi32>
  }
}
