"""The plain functions that say what kernels should compute, lowered to graphs."""
