"""Robertson's stiff reactions in f64, by an implicit solver."""

import diffrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def reactions(t, y, rates):
    slow, fast, middle = rates[0] * y[0], rates[1] * y[1] ** 2, rates[2] * y[1] * y[2]
    return jnp.stack([middle - slow, slow - fast - middle, fast])


solution = diffrax.diffeqsolve(
    diffrax.ODETerm(reactions),
    diffrax.Kvaerno5(),
    0.0,
    100.0,
    2e-4,
    jnp.array([1.0, 0.0, 0.0]),
    args=jnp.array([0.04, 3e7, 1e4]),
    stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-8),
)
print(solution.ys, solution.stats["num_steps"])
