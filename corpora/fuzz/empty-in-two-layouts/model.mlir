module {
  func.func public @main(%arg0: tensor<0x0xf32> {mhlo.layout_mode = "{1,0}"}) -> (tensor<0x0xf32> {mhlo.layout_mode = "{1,0}"}, tensor<0x0xf32> {mhlo.layout_mode = "{0,1}"}) {
    return %arg0, %arg0 : tensor<0x0xf32>, tensor<0x0xf32>
  }
}
