"""Kernels that are healthy or have one planted bug, with the problems that they solve."""
