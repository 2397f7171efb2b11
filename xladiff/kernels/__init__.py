"""Hand-written kernels against plain references."""
