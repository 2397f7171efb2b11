"""The ops that make, arrange or pass on values, and compute nothing from them."""
