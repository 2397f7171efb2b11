"""Paths of an Ornstein-Uhlenbeck process."""

import diffrax
import jax


@jax.jit
@jax.vmap
def end_of_path(key):
    noise = diffrax.VirtualBrownianTree(0, 1, 1e-2, (), key)
    terms = diffrax.MultiTerm(
        diffrax.ODETerm(lambda t, y, _: -y), diffrax.ControlTerm(lambda t, y, _: 0.3, noise)
    )
    return diffrax.diffeqsolve(terms, diffrax.Euler(), 0, 1, 0.05, 1.0).ys[0]


print(end_of_path(jax.random.split(jax.random.key(0), 16)).mean())
