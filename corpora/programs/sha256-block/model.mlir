func.func @main(%arg0: tensor<16xui32>) -> tensor<8xui32> {
  %0 = stablehlo.constant dense<[1779033703, 3144134277, 1013904242, 2773480762, 1359893119, 2600822924, 528734635, 1541459225]> : tensor<8xui32>
  %1 = stablehlo.constant dense<0> : tensor<i32>
  %110:3 = "stablehlo.while"(%1, %0, %arg0) ({
  ^bb0(%2: tensor<i32>, %3: tensor<8xui32>, %4: tensor<16xui32>):
    %5 = stablehlo.constant dense<64> : tensor<i32>
    %6 = stablehlo.compare LT, %2, %5 : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %6 : tensor<i1>
  }, {
  ^bb0(%7: tensor<i32>, %8: tensor<8xui32>, %9: tensor<16xui32>):
    %10 = stablehlo.constant dense<1> : tensor<i32>
    %11 = stablehlo.add %7, %10 : tensor<i32>
    %12 = stablehlo.constant dense<[1116352408, 1899447441, 3049323471, 3921009573, 961987163, 1508970993, 2453635748, 2870763221, 3624381080, 310598401, 607225278, 1426881987, 1925078388, 2162078206, 2614888103, 3248222580, 3835390401, 4022224774, 264347078, 604807628, 770255983, 1249150122, 1555081692, 1996064986, 2554220882, 2821834349, 2952996808, 3210313671, 3336571891, 3584528711, 113926993, 338241895, 666307205, 773529912, 1294757372, 1396182291, 1695183700, 1986661051, 2177026350, 2456956037, 2730485921, 2820302411, 3259730800, 3345764771, 3516065817, 3600352804, 4094571909, 275423344, 430227734, 506948616, 659060556, 883997877, 958139571, 1322822218, 1537002063, 1747873779, 1955562222, 2024104815, 2227730452, 2361852424, 2428436474, 2756734187, 3204031479, 3329325298]> : tensor<64xui32>
    %13 = stablehlo.slice %8 [0:1] : (tensor<8xui32>) -> tensor<1xui32>
    %14 = stablehlo.slice %8 [1:2] : (tensor<8xui32>) -> tensor<1xui32>
    %15 = stablehlo.slice %8 [2:3] : (tensor<8xui32>) -> tensor<1xui32>
    %16 = stablehlo.slice %8 [3:4] : (tensor<8xui32>) -> tensor<1xui32>
    %17 = stablehlo.slice %8 [4:5] : (tensor<8xui32>) -> tensor<1xui32>
    %18 = stablehlo.slice %8 [5:6] : (tensor<8xui32>) -> tensor<1xui32>
    %19 = stablehlo.slice %8 [6:7] : (tensor<8xui32>) -> tensor<1xui32>
    %20 = stablehlo.slice %8 [7:8] : (tensor<8xui32>) -> tensor<1xui32>
    %21 = stablehlo.slice %9 [0:1] : (tensor<16xui32>) -> tensor<1xui32>
    %22 = stablehlo.slice %9 [1:2] : (tensor<16xui32>) -> tensor<1xui32>
    %23 = stablehlo.slice %9 [9:10] : (tensor<16xui32>) -> tensor<1xui32>
    %24 = stablehlo.slice %9 [14:15] : (tensor<16xui32>) -> tensor<1xui32>
    %25 = stablehlo.and %17, %18 : tensor<1xui32>
    %26 = stablehlo.not %17 : tensor<1xui32>
    %27 = stablehlo.and %26, %19 : tensor<1xui32>
    %28 = stablehlo.xor %25, %27 : tensor<1xui32>
    %29 = stablehlo.and %13, %14 : tensor<1xui32>
    %30 = stablehlo.and %13, %15 : tensor<1xui32>
    %31 = stablehlo.xor %29, %30 : tensor<1xui32>
    %32 = stablehlo.and %14, %15 : tensor<1xui32>
    %33 = stablehlo.xor %31, %32 : tensor<1xui32>
    %34 = stablehlo.constant dense<6> : tensor<1xui32>
    %35 = stablehlo.shift_right_logical %17, %34 : tensor<1xui32>
    %36 = stablehlo.constant dense<26> : tensor<1xui32>
    %37 = stablehlo.shift_left %17, %36 : tensor<1xui32>
    %38 = stablehlo.or %35, %37 : tensor<1xui32>
    %39 = stablehlo.constant dense<11> : tensor<1xui32>
    %40 = stablehlo.shift_right_logical %17, %39 : tensor<1xui32>
    %41 = stablehlo.constant dense<21> : tensor<1xui32>
    %42 = stablehlo.shift_left %17, %41 : tensor<1xui32>
    %43 = stablehlo.or %40, %42 : tensor<1xui32>
    %44 = stablehlo.xor %38, %43 : tensor<1xui32>
    %45 = stablehlo.constant dense<25> : tensor<1xui32>
    %46 = stablehlo.shift_right_logical %17, %45 : tensor<1xui32>
    %47 = stablehlo.constant dense<7> : tensor<1xui32>
    %48 = stablehlo.shift_left %17, %47 : tensor<1xui32>
    %49 = stablehlo.or %46, %48 : tensor<1xui32>
    %50 = stablehlo.xor %44, %49 : tensor<1xui32>
    %51 = stablehlo.add %20, %50 : tensor<1xui32>
    %52 = stablehlo.add %51, %28 : tensor<1xui32>
    %53 = stablehlo.dynamic_slice %12, %7, sizes = [1] : (tensor<64xui32>, tensor<i32>) -> tensor<1xui32>
    %54 = stablehlo.add %52, %53 : tensor<1xui32>
    %55 = stablehlo.add %54, %21 : tensor<1xui32>
    %56 = stablehlo.constant dense<2> : tensor<1xui32>
    %57 = stablehlo.shift_right_logical %13, %56 : tensor<1xui32>
    %58 = stablehlo.constant dense<30> : tensor<1xui32>
    %59 = stablehlo.shift_left %13, %58 : tensor<1xui32>
    %60 = stablehlo.or %57, %59 : tensor<1xui32>
    %61 = stablehlo.constant dense<13> : tensor<1xui32>
    %62 = stablehlo.shift_right_logical %13, %61 : tensor<1xui32>
    %63 = stablehlo.constant dense<19> : tensor<1xui32>
    %64 = stablehlo.shift_left %13, %63 : tensor<1xui32>
    %65 = stablehlo.or %62, %64 : tensor<1xui32>
    %66 = stablehlo.xor %60, %65 : tensor<1xui32>
    %67 = stablehlo.constant dense<22> : tensor<1xui32>
    %68 = stablehlo.shift_right_logical %13, %67 : tensor<1xui32>
    %69 = stablehlo.constant dense<10> : tensor<1xui32>
    %70 = stablehlo.shift_left %13, %69 : tensor<1xui32>
    %71 = stablehlo.or %68, %70 : tensor<1xui32>
    %72 = stablehlo.xor %66, %71 : tensor<1xui32>
    %73 = stablehlo.add %55, %72 : tensor<1xui32>
    %74 = stablehlo.add %73, %33 : tensor<1xui32>
    %75 = stablehlo.constant dense<7> : tensor<1xui32>
    %76 = stablehlo.shift_right_logical %22, %75 : tensor<1xui32>
    %77 = stablehlo.constant dense<25> : tensor<1xui32>
    %78 = stablehlo.shift_left %22, %77 : tensor<1xui32>
    %79 = stablehlo.or %76, %78 : tensor<1xui32>
    %80 = stablehlo.constant dense<18> : tensor<1xui32>
    %81 = stablehlo.shift_right_logical %22, %80 : tensor<1xui32>
    %82 = stablehlo.constant dense<14> : tensor<1xui32>
    %83 = stablehlo.shift_left %22, %82 : tensor<1xui32>
    %84 = stablehlo.or %81, %83 : tensor<1xui32>
    %85 = stablehlo.xor %79, %84 : tensor<1xui32>
    %86 = stablehlo.constant dense<3> : tensor<1xui32>
    %87 = stablehlo.shift_right_logical %22, %86 : tensor<1xui32>
    %88 = stablehlo.xor %85, %87 : tensor<1xui32>
    %89 = stablehlo.add %21, %88 : tensor<1xui32>
    %90 = stablehlo.add %89, %23 : tensor<1xui32>
    %91 = stablehlo.constant dense<17> : tensor<1xui32>
    %92 = stablehlo.shift_right_logical %24, %91 : tensor<1xui32>
    %93 = stablehlo.constant dense<15> : tensor<1xui32>
    %94 = stablehlo.shift_left %24, %93 : tensor<1xui32>
    %95 = stablehlo.or %92, %94 : tensor<1xui32>
    %96 = stablehlo.constant dense<19> : tensor<1xui32>
    %97 = stablehlo.shift_right_logical %24, %96 : tensor<1xui32>
    %98 = stablehlo.constant dense<13> : tensor<1xui32>
    %99 = stablehlo.shift_left %24, %98 : tensor<1xui32>
    %100 = stablehlo.or %97, %99 : tensor<1xui32>
    %101 = stablehlo.xor %95, %100 : tensor<1xui32>
    %102 = stablehlo.constant dense<10> : tensor<1xui32>
    %103 = stablehlo.shift_right_logical %24, %102 : tensor<1xui32>
    %104 = stablehlo.xor %101, %103 : tensor<1xui32>
    %105 = stablehlo.add %90, %104 : tensor<1xui32>
    %106 = stablehlo.add %16, %55 : tensor<1xui32>
    %107 = stablehlo.concatenate %74, %13, %14, %15, %106, %17, %18, %19, dim = 0 : (tensor<1xui32>, tensor<1xui32>, tensor<1xui32>, tensor<1xui32>, tensor<1xui32>, tensor<1xui32>, tensor<1xui32>, tensor<1xui32>) -> tensor<8xui32>
    %108 = stablehlo.slice %9 [1:16] : (tensor<16xui32>) -> tensor<15xui32>
    %109 = stablehlo.concatenate %108, %105, dim = 0 : (tensor<15xui32>, tensor<1xui32>) -> tensor<16xui32>
    stablehlo.return %11, %107, %109 : tensor<i32>, tensor<8xui32>, tensor<16xui32>
  }) : (tensor<i32>, tensor<8xui32>, tensor<16xui32>) -> (tensor<i32>, tensor<8xui32>, tensor<16xui32>)
  %111 = stablehlo.add %0, %110#1 : tensor<8xui32>
  return %111 : tensor<8xui32>
}
