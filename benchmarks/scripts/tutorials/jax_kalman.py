"""A Kalman filter as a top-level scan."""

import jax
import jax.numpy as jnp
import numpy as np

motion = np.float32([[1, 0, 0.1, 0], [0, 1, 0, 0.1], [0, 0, 1, 0], [0, 0, 0, 1]])
sensor = np.eye(2, 4, dtype="f4")


def update(belief, measured):
    mean, covariance = motion @ belief[0], motion @ belief[1] @ motion.T + 0.01 * jnp.eye(4)
    gain = jnp.linalg.solve(sensor @ covariance @ sensor.T + 0.25 * jnp.eye(2), sensor @ covariance).T
    mean += gain @ (measured - sensor @ mean)
    return (mean, covariance - gain @ sensor @ covariance), mean


track = np.outer(np.arange(100), [0.1, 0.05]) + np.random.default_rng(0).normal(0, 0.5, (100, 2))
print(jax.lax.scan(update, (jnp.zeros(4), jnp.eye(4)), track)[1][-1])
