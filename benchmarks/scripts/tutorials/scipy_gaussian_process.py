"""The marginal likelihood of a Gaussian process, maximized by gradient steps."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve

rng = np.random.default_rng(0)
x = np.sort(rng.uniform(-3, 3, 40)).astype("f4")
y = (np.sin(x) + rng.normal(0, 0.2, 40)).astype("f4")


def negative_log_likelihood(raw):
    amplitude, length, noise = jax.nn.softplus(raw)
    factor = cho_factor(amplitude * jnp.exp(-(((x[:, None] - x) / length) ** 2) / 2) + noise * jnp.eye(40))
    return y @ cho_solve(factor, y) / 2 + jnp.log(jnp.diag(factor[0])).sum()


gradient, raw = jax.jit(jax.value_and_grad(negative_log_likelihood)), jnp.zeros(3)
for _ in range(30):
    value, slopes = gradient(raw)
    raw -= 0.02 * slopes
print(value)
