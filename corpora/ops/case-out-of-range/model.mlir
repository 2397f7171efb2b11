func.func @main(%arg0: tensor<i32>, %arg1: tensor<7xi16>) -> tensor<7xi16> {
  %5 = "stablehlo.case"(%arg0) ({
    %0 = stablehlo.constant dense<1> : tensor<7xi16>
    %1 = stablehlo.add %arg1, %0 : tensor<7xi16>
    stablehlo.return %1 : tensor<7xi16>
  }, {
    %2 = stablehlo.constant dense<3> : tensor<7xi16>
    %3 = stablehlo.multiply %arg1, %2 : tensor<7xi16>
    stablehlo.return %3 : tensor<7xi16>
  }, {
    %4 = stablehlo.negate %arg1 : tensor<7xi16>
    stablehlo.return %4 : tensor<7xi16>
  }) : (tensor<i32>) -> tensor<7xi16>
  return %5 : tensor<7xi16>
}
