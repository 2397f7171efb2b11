"""Element types, tensor types, and the ways to spell, read and make values. NumPy only."""
