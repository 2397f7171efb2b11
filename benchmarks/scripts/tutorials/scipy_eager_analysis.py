"""Principal components, a spectrum and a matrix exponential, without any jit."""

import jax
import jax.numpy as jnp
import jax.scipy.signal

times = jnp.linspace(0, 4, 256)
signals = jnp.sin(2 * jnp.pi * jnp.outer(times, jnp.arange(1, 7))) * jnp.arange(1, 7)
signals += 0.1 * jax.random.normal(jax.random.key(0), signals.shape)
_, singular_values, directions = jnp.linalg.svd(signals - signals.mean(0), full_matrices=False)
frequencies, power = jax.scipy.signal.welch(signals @ directions[0], fs=64, nperseg=64)
decay = jax.scipy.linalg.expm(-jnp.corrcoef(signals.T))
print(singular_values[0], frequencies[power.argmax()], jnp.linalg.eigvalsh(decay)[0])
