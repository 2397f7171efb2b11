"""PyTorch programs, for the benchmarks of the frontend."""
