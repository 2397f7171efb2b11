"""The patches to jax through which every call of an executable is seen."""
