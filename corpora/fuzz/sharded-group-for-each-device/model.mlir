module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x4xi32>, %arg1: tensor<2x2xi32>) -> (tensor<1x2xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"b"}]>}) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f]x[i, o]->[b, f], window = {stride = [], pad = [], lhs_dilate = [], rhs_dilate = []} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<1x4xi32>, tensor<2x2xi32>) -> tensor<1x2xi32>
    return %0 : tensor<1x2xi32>
  }
}
