"""Products, factorizations and the other numerical algorithms over whole rows or matrices."""
