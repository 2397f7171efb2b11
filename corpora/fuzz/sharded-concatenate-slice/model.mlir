module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x2x1xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"a"}, {}]>}, %arg1: tensor<1x11x1xi32>) -> tensor<1x14x1xi32> {
    %0 = stablehlo.slice %arg0 [0:1, 0:1, 0:1] : (tensor<1x2x1xi32>) -> tensor<1x1x1xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{}, {}, {}]> : tensor<1x1x1xi32>
    %2 = stablehlo.concatenate %arg0, %arg1, %1, dim = 1 : (tensor<1x2x1xi32>, tensor<1x11x1xi32>, tensor<1x1x1xi32>) -> tensor<1x14x1xi32>
    return %2 : tensor<1x14x1xi32>
  }
}
