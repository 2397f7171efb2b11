"""The public functions. Programs run in workers, so the caller's jax stays as it is."""
