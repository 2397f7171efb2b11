func.func @main(%arg0: tensor<ui32>) -> tensor<ui32> {
  %0 = "stablehlo.partition_id"() : () -> tensor<ui32>
  %1 = stablehlo.add %arg0, %0 : tensor<ui32>
  return %1 : tensor<ui32>
}
