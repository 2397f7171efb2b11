// x[1:2:3] of an array that is split over four devices.
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2xi32>) -> tensor<1xi32> {
    %0 = sdy.sharding_constraint %x <@mesh, [{"d"}]> : tensor<2xi32>
    %1 = stablehlo.slice %0 [1:2:3] : (tensor<2xi32>) -> tensor<1xi32>
    %2 = sdy.sharding_constraint %1 <@mesh, [{"d"}]> : tensor<1xi32>
    return %2 : tensor<1xi32>
  }
}
