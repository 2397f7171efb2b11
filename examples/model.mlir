// The functions that the manual runs.

func.func @dense(%x: tensor<2x3xi32>, %w: tensor<3x2xi32>) -> tensor<2x2xi32> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<2x3xi32>, tensor<3x2xi32>) -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

func.func @tenth(%x: tensor<4xf32>) -> tensor<4xf32> {
  %ten = stablehlo.constant dense<10.0> : tensor<4xf32>
  %size = stablehlo.abs %x : tensor<4xf32>
  %y = stablehlo.divide %size, %ten : tensor<4xf32>
  return %y : tensor<4xf32>
}

func.func @larger(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %y = stablehlo.maximum %a, %b : tensor<?xi32>
  return %y : tensor<?xi32>
}
