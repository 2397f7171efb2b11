"""Logistic regression by L-BFGS with a line search."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

rng = np.random.default_rng(0)
x = rng.standard_normal((100, 6), np.float32)
y = (x @ rng.standard_normal(6) + rng.standard_normal(100) > 0).astype("f4")
solver = optax.lbfgs()


def loss_of(w):
    return optax.sigmoid_binary_cross_entropy(x @ w, y).mean() + 1e-2 * w @ w


@jax.jit
def step(w, state):
    value, grad = optax.value_and_grad_from_state(loss_of)(w, state=state)
    updates, state = solver.update(grad, state, w, value=value, grad=grad, value_fn=loss_of)
    return optax.apply_updates(w, updates), state


w = jnp.zeros(6)
state = solver.init(w)
for _ in range(15):
    w, state = step(w, state)
print(loss_of(w))
