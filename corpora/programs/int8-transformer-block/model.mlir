func.func @main(%arg0: tensor<13x32xi8>, %arg1: tensor<32x32xi8>, %arg2: tensor<32x32xi8>, %arg3: tensor<32x32xi8>, %arg4: tensor<32x32xi8>, %arg5: tensor<32x48xi8>, %arg6: tensor<48x32xi8>) -> tensor<13x32xi8> {
  %0 = stablehlo.convert %arg0 : (tensor<13x32xi8>) -> tensor<13x32xi32>
  %1 = stablehlo.constant dense<0> : tensor<i32>
  %2 = stablehlo.reduce(%0 init: %1) applies stablehlo.add across dimensions = [1] : (tensor<13x32xi32>, tensor<i32>) -> tensor<13xi32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<13xi32>) -> tensor<13x32xi32>
  %4 = stablehlo.constant dense<32> : tensor<13x32xi32>
  %5 = stablehlo.divide %3, %4 : tensor<13x32xi32>
  %6 = stablehlo.subtract %0, %5 : tensor<13x32xi32>
  %7 = stablehlo.abs %6 : tensor<13x32xi32>
  %8 = stablehlo.constant dense<0> : tensor<i32>
  %9 = stablehlo.reduce(%7 init: %8) applies stablehlo.add across dimensions = [1] : (tensor<13x32xi32>, tensor<i32>) -> tensor<13xi32>
  %10 = stablehlo.broadcast_in_dim %9, dims = [0] : (tensor<13xi32>) -> tensor<13x32xi32>
  %11 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %12 = stablehlo.add %10, %11 : tensor<13x32xi32>
  %13 = stablehlo.constant dense<2048> : tensor<13x32xi32>
  %14 = stablehlo.multiply %6, %13 : tensor<13x32xi32>
  %15 = stablehlo.divide %14, %12 : tensor<13x32xi32>
  %16 = stablehlo.constant dense<-128> : tensor<i32>
  %17 = stablehlo.constant dense<127> : tensor<i32>
  %18 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %19 = stablehlo.add %15, %18 : tensor<13x32xi32>
  %20 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %21 = stablehlo.shift_right_arithmetic %19, %20 : tensor<13x32xi32>
  %22 = stablehlo.clamp %16, %21, %17 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %23 = stablehlo.convert %22 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  %24 = stablehlo.dot_general %23, %arg1, contracting_dims = [1] x [0] : (tensor<13x32xi8>, tensor<32x32xi8>) -> tensor<13x32xi32>
  %25 = stablehlo.constant dense<-128> : tensor<i32>
  %26 = stablehlo.constant dense<127> : tensor<i32>
  %27 = stablehlo.constant dense<256> : tensor<13x32xi32>
  %28 = stablehlo.add %24, %27 : tensor<13x32xi32>
  %29 = stablehlo.constant dense<9> : tensor<13x32xi32>
  %30 = stablehlo.shift_right_arithmetic %28, %29 : tensor<13x32xi32>
  %31 = stablehlo.clamp %25, %30, %26 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %32 = stablehlo.convert %31 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  %33 = stablehlo.reshape %32 : (tensor<13x32xi8>) -> tensor<13x2x16xi8>
  %34 = stablehlo.dot_general %23, %arg2, contracting_dims = [1] x [0] : (tensor<13x32xi8>, tensor<32x32xi8>) -> tensor<13x32xi32>
  %35 = stablehlo.constant dense<-128> : tensor<i32>
  %36 = stablehlo.constant dense<127> : tensor<i32>
  %37 = stablehlo.constant dense<256> : tensor<13x32xi32>
  %38 = stablehlo.add %34, %37 : tensor<13x32xi32>
  %39 = stablehlo.constant dense<9> : tensor<13x32xi32>
  %40 = stablehlo.shift_right_arithmetic %38, %39 : tensor<13x32xi32>
  %41 = stablehlo.clamp %35, %40, %36 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %42 = stablehlo.convert %41 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  %43 = stablehlo.reshape %42 : (tensor<13x32xi8>) -> tensor<13x2x16xi8>
  %44 = stablehlo.dot_general %23, %arg3, contracting_dims = [1] x [0] : (tensor<13x32xi8>, tensor<32x32xi8>) -> tensor<13x32xi32>
  %45 = stablehlo.constant dense<-128> : tensor<i32>
  %46 = stablehlo.constant dense<127> : tensor<i32>
  %47 = stablehlo.constant dense<256> : tensor<13x32xi32>
  %48 = stablehlo.add %44, %47 : tensor<13x32xi32>
  %49 = stablehlo.constant dense<9> : tensor<13x32xi32>
  %50 = stablehlo.shift_right_arithmetic %48, %49 : tensor<13x32xi32>
  %51 = stablehlo.clamp %45, %50, %46 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %52 = stablehlo.convert %51 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  %53 = stablehlo.reshape %52 : (tensor<13x32xi8>) -> tensor<13x2x16xi8>
  %54 = stablehlo.dot_general %33, %43, batching_dims = [1] x [1], contracting_dims = [2] x [2] : (tensor<13x2x16xi8>, tensor<13x2x16xi8>) -> tensor<2x13x13xi32>
  %55 = stablehlo.constant dense<-2147483648> : tensor<i32>
  %56 = stablehlo.reduce(%54 init: %55) applies stablehlo.maximum across dimensions = [2] : (tensor<2x13x13xi32>, tensor<i32>) -> tensor<2x13xi32>
  %57 = stablehlo.broadcast_in_dim %56, dims = [0, 1] : (tensor<2x13xi32>) -> tensor<2x13x13xi32>
  %58 = stablehlo.subtract %57, %54 : tensor<2x13x13xi32>
  %59 = stablehlo.constant dense<11> : tensor<2x13x13xi32>
  %60 = stablehlo.shift_right_arithmetic %58, %59 : tensor<2x13x13xi32>
  %61 = stablehlo.constant dense<15> : tensor<2x13x13xi32>
  %62 = stablehlo.minimum %60, %61 : tensor<2x13x13xi32>
  %63 = stablehlo.constant dense<32768> : tensor<2x13x13xi32>
  %64 = stablehlo.shift_right_arithmetic %63, %62 : tensor<2x13x13xi32>
  %65 = stablehlo.constant dense<127> : tensor<2x13x13xi32>
  %66 = stablehlo.multiply %64, %65 : tensor<2x13x13xi32>
  %67 = stablehlo.constant dense<0> : tensor<i32>
  %68 = stablehlo.reduce(%64 init: %67) applies stablehlo.add across dimensions = [2] : (tensor<2x13x13xi32>, tensor<i32>) -> tensor<2x13xi32>
  %69 = stablehlo.broadcast_in_dim %68, dims = [0, 1] : (tensor<2x13xi32>) -> tensor<2x13x13xi32>
  %70 = stablehlo.divide %66, %69 : tensor<2x13x13xi32>
  %71 = stablehlo.convert %70 : (tensor<2x13x13xi32>) -> tensor<2x13x13xi8>
  %72 = stablehlo.dot_general %71, %53, batching_dims = [0] x [1], contracting_dims = [2] x [0] : (tensor<2x13x13xi8>, tensor<13x2x16xi8>) -> tensor<2x13x16xi32>
  %73 = stablehlo.constant dense<-128> : tensor<i32>
  %74 = stablehlo.constant dense<127> : tensor<i32>
  %75 = stablehlo.constant dense<64> : tensor<2x13x16xi32>
  %76 = stablehlo.add %72, %75 : tensor<2x13x16xi32>
  %77 = stablehlo.constant dense<7> : tensor<2x13x16xi32>
  %78 = stablehlo.shift_right_arithmetic %76, %77 : tensor<2x13x16xi32>
  %79 = stablehlo.clamp %73, %78, %74 : (tensor<i32>, tensor<2x13x16xi32>, tensor<i32>) -> tensor<2x13x16xi32>
  %80 = stablehlo.convert %79 : (tensor<2x13x16xi32>) -> tensor<2x13x16xi8>
  %81 = stablehlo.transpose %80, dims = [1, 0, 2] : (tensor<2x13x16xi8>) -> tensor<13x2x16xi8>
  %82 = stablehlo.reshape %81 : (tensor<13x2x16xi8>) -> tensor<13x32xi8>
  %83 = stablehlo.dot_general %82, %arg4, contracting_dims = [1] x [0] : (tensor<13x32xi8>, tensor<32x32xi8>) -> tensor<13x32xi32>
  %84 = stablehlo.constant dense<8> : tensor<13x32xi32>
  %85 = stablehlo.shift_right_arithmetic %83, %84 : tensor<13x32xi32>
  %86 = stablehlo.add %0, %85 : tensor<13x32xi32>
  %87 = stablehlo.constant dense<0> : tensor<i32>
  %88 = stablehlo.reduce(%86 init: %87) applies stablehlo.add across dimensions = [1] : (tensor<13x32xi32>, tensor<i32>) -> tensor<13xi32>
  %89 = stablehlo.broadcast_in_dim %88, dims = [0] : (tensor<13xi32>) -> tensor<13x32xi32>
  %90 = stablehlo.constant dense<32> : tensor<13x32xi32>
  %91 = stablehlo.divide %89, %90 : tensor<13x32xi32>
  %92 = stablehlo.subtract %86, %91 : tensor<13x32xi32>
  %93 = stablehlo.abs %92 : tensor<13x32xi32>
  %94 = stablehlo.constant dense<0> : tensor<i32>
  %95 = stablehlo.reduce(%93 init: %94) applies stablehlo.add across dimensions = [1] : (tensor<13x32xi32>, tensor<i32>) -> tensor<13xi32>
  %96 = stablehlo.broadcast_in_dim %95, dims = [0] : (tensor<13xi32>) -> tensor<13x32xi32>
  %97 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %98 = stablehlo.add %96, %97 : tensor<13x32xi32>
  %99 = stablehlo.constant dense<2048> : tensor<13x32xi32>
  %100 = stablehlo.multiply %92, %99 : tensor<13x32xi32>
  %101 = stablehlo.divide %100, %98 : tensor<13x32xi32>
  %102 = stablehlo.constant dense<-128> : tensor<i32>
  %103 = stablehlo.constant dense<127> : tensor<i32>
  %104 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %105 = stablehlo.add %101, %104 : tensor<13x32xi32>
  %106 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %107 = stablehlo.shift_right_arithmetic %105, %106 : tensor<13x32xi32>
  %108 = stablehlo.clamp %102, %107, %103 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %109 = stablehlo.convert %108 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  %110 = stablehlo.dot_general %109, %arg5, contracting_dims = [1] x [0] : (tensor<13x32xi8>, tensor<32x48xi8>) -> tensor<13x48xi32>
  %111 = stablehlo.constant dense<0> : tensor<13x48xi32>
  %112 = stablehlo.maximum %110, %111 : tensor<13x48xi32>
  %113 = stablehlo.constant dense<-128> : tensor<i32>
  %114 = stablehlo.constant dense<127> : tensor<i32>
  %115 = stablehlo.constant dense<128> : tensor<13x48xi32>
  %116 = stablehlo.add %112, %115 : tensor<13x48xi32>
  %117 = stablehlo.constant dense<8> : tensor<13x48xi32>
  %118 = stablehlo.shift_right_arithmetic %116, %117 : tensor<13x48xi32>
  %119 = stablehlo.clamp %113, %118, %114 : (tensor<i32>, tensor<13x48xi32>, tensor<i32>) -> tensor<13x48xi32>
  %120 = stablehlo.convert %119 : (tensor<13x48xi32>) -> tensor<13x48xi8>
  %121 = stablehlo.dot_general %120, %arg6, contracting_dims = [1] x [0] : (tensor<13x48xi8>, tensor<48x32xi8>) -> tensor<13x32xi32>
  %122 = stablehlo.constant dense<9> : tensor<13x32xi32>
  %123 = stablehlo.shift_right_arithmetic %121, %122 : tensor<13x32xi32>
  %124 = stablehlo.add %86, %123 : tensor<13x32xi32>
  %125 = stablehlo.constant dense<-128> : tensor<i32>
  %126 = stablehlo.constant dense<127> : tensor<i32>
  %127 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %128 = stablehlo.add %124, %127 : tensor<13x32xi32>
  %129 = stablehlo.constant dense<1> : tensor<13x32xi32>
  %130 = stablehlo.shift_right_arithmetic %128, %129 : tensor<13x32xi32>
  %131 = stablehlo.clamp %125, %130, %126 : (tensor<i32>, tensor<13x32xi32>, tensor<i32>) -> tensor<13x32xi32>
  %132 = stablehlo.convert %131 : (tensor<13x32xi32>) -> tensor<13x32xi8>
  return %132 : tensor<13x32xi8>
}
