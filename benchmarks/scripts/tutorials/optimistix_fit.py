"""A damped oscillation fitted by Levenberg and Marquardt's method."""

import jax.numpy as jnp
import numpy as np
import optimistix as optx

times = np.linspace(0, 4, 50, dtype="f4")
measured = 2 * np.exp(-0.7 * times) * np.cos(3 * times) + np.random.default_rng(0).normal(0, 0.02, 50)


def residuals(p, measured):
    return p[0] * jnp.exp(-p[1] * times) * jnp.cos(p[2] * times) - measured


solver = optx.LevenbergMarquardt(rtol=1e-4, atol=1e-4)
print(optx.least_squares(residuals, solver, jnp.array([1.0, 1.0, 2.5]), jnp.asarray(measured)).value)
