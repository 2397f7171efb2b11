"""Burgers' equation, with Fourier transforms in space and Runge-Kutta steps in time."""

import jax
import jax.numpy as jnp

waves, step = jnp.arange(65), 2e-3


def slope(modes):
    squares = jnp.fft.rfft(jnp.fft.irfft(modes) ** 2) * (waves < 43)
    return -0.5j * waves * squares - 0.05 * waves**2 * modes


@jax.jit
def advance(u):
    def runge_kutta(_, modes):
        a = slope(modes)
        b = slope(modes + step / 2 * a)
        c = slope(modes + step / 2 * b)
        return modes + step / 6 * (a + 2 * b + 2 * c + slope(modes + step * c))

    return jnp.fft.irfft(jax.lax.fori_loop(0, 50, runge_kutta, jnp.fft.rfft(u)))


u = jnp.sin(jnp.linspace(0, 2 * jnp.pi, 128, endpoint=False))
for _ in range(10):
    u = advance(u)
print(u.max())
