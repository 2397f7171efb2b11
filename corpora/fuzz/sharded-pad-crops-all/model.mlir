module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<1x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"b"}]>}) -> tensor<1x1xi32> {
    %0 = stablehlo.pad %arg1, %arg0, low = [0, -2], high = [0, 1], interior = [0, 0] : (tensor<1x2xi32>, tensor<i32>) -> tensor<1x1xi32>
    return %0 : tensor<1x1xi32>
  }
}
