"""A mixture of Gaussians fitted by expectation maximization."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jax.scipy.stats import multivariate_normal


@jax.jit
def improve(weights, means, covariances, x):
    joint = jax.vmap(multivariate_normal.logpdf, (None, 0, 0), 1)(x, means, covariances) + jnp.log(weights)
    shares = jax.nn.softmax(joint)
    counts = shares.sum(0)
    means = shares.T @ x / counts[:, None]
    centred = x[:, None] - means
    covariances = jnp.einsum("nk,nki,nkj->kij", shares, centred, centred) / counts[:, None, None]
    return counts / len(x), means, covariances, logsumexp(joint, 1).mean()


rng = np.random.default_rng(0)
x = (rng.standard_normal((150, 2)) + np.repeat([[0, 0], [4, 1], [1, 5]], 50, 0)).astype("f4")
mixture = np.full(3, 1 / 3, "f4"), x[[0, 60, 120]], np.tile(np.eye(2, dtype="f4"), (3, 1, 1))
for _ in range(20):
    *mixture, likelihood = improve(*mixture, x)
print(likelihood)
