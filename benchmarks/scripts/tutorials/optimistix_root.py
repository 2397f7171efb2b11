"""Kepler's equation by Newton's method, with an implicit derivative."""

import jax
import jax.numpy as jnp
import optimistix as optx


def anomaly(eccentricity, mean):
    solver = optx.Newton(rtol=1e-5, atol=1e-5)
    return optx.root_find(lambda e, _: e - eccentricity * jnp.sin(e) - mean, solver, mean).value


orbit = jax.jit(jax.vmap(jax.value_and_grad(anomaly), (None, 0)))
print(orbit(0.4, jnp.linspace(0.1, 6, 20))[1].max())
