"""Whether two tensors are equal, and how far apart they are. NumPy only."""
