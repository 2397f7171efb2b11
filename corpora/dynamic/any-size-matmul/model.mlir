func.func @main(%arg0: tensor<?x4xi8>, %arg1: tensor<4x3xi8>) -> tensor<?x3xi32> {
  %0 = stablehlo.convert %arg0 : (tensor<?x4xi8>) -> tensor<?x4xi32>
  %1 = stablehlo.convert %arg1 : (tensor<4x3xi8>) -> tensor<4x3xi32>
  %2 = stablehlo.dot_general %0, %1, contracting_dims = [1] x [0] : (tensor<?x4xi32>, tensor<4x3xi32>) -> tensor<?x3xi32>
  return %2 : tensor<?x3xi32>
}
