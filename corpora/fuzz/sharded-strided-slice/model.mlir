module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<2x1x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"b"}, {}, {}]>}) -> tensor<1x1x4xf32> {
    %0 = stablehlo.slice %arg0 [1:2:3, 0:1, 2:6] : (tensor<2x1x6xf32>) -> tensor<1x1x4xf32>
    return %0 : tensor<1x1x4xf32>
  }
}
