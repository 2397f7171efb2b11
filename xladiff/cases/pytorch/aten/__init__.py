"""ATen ops rewritten as simple ones that torch-mlir lowers, with the roundings of PyTorch's kernels."""
