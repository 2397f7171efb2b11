func.func @main(%arg0: tensor<?x2xi64>, %arg1: tensor<?x2xi64>) -> tensor<?x2xi64> {
  %0 = stablehlo.reverse %arg1, dims = [0] : (tensor<?x2xi64>) -> tensor<?x2xi64>
  %1 = stablehlo.concatenate %arg0, %0, dim = 0 : (tensor<?x2xi64>, tensor<?x2xi64>) -> tensor<?x2xi64>
  return %1 : tensor<?x2xi64>
}
