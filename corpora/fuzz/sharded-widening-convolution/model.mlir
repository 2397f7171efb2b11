module attributes {mhlo.num_partitions = 2 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["b"=2]> {stablehlo.mesh = {axes = [{name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<1x1x1xi8>, %arg1: tensor<1x1x1xi8>) -> tensor<1x3x1xi32> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[o, i, 0]->[b, 0, f], window = {stride = [1], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x1x1xi8>, tensor<1x1x1xi8>) -> tensor<1x3x1xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{}, {"b"}, {}]> : tensor<1x3x1xi32>
    return %1 : tensor<1x3x1xi32>
  }
}
