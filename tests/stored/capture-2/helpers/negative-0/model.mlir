#loc1 = loc("x")
module @jit_negative attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<4xi32> loc("x")) -> (tensor<4xi32> {jax.result_info = "result"}) {
    %0 = stablehlo.negate %arg0 : tensor<4xi32> loc(#loc4)
    return %0 : tensor<4xi32> loc(#loc5)
  } loc(#loc)
} loc(#loc)
#loc = loc(unknown)
#loc2 = loc("<string>":4:0 to :72)
#loc3 = loc("<module>"(#loc2))
#loc4 = loc("jit(negative)/neg"(#loc3))
#loc5 = loc("jit(negative)"(#loc3))
