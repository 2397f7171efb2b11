"""An Equinox GRU that tells clockwise spirals from the others."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax


class Recurrent(eqx.Module):
    cell: eqx.nn.GRUCell
    head: eqx.nn.Linear

    def __call__(self, sequence):
        last, _ = jax.lax.scan(lambda hidden, x: (self.cell(x, hidden), None), jnp.zeros(16), sequence)
        return self.head(last)[0]


optimizer = optax.adam(3e-3)


@eqx.filter_jit
def make_step(model, state, x, y):
    def loss_of(model):
        return optax.sigmoid_binary_cross_entropy(jax.vmap(model)(x), y).mean()

    loss, grads = eqx.filter_value_and_grad(loss_of)(model)
    updates, state = optimizer.update(grads, state)
    return eqx.apply_updates(model, updates), state, loss


rng = np.random.default_rng(0)
y = rng.integers(0, 2, 32).astype("f4")
angles = rng.uniform(0, 6, (32, 1)) + (2 * y[:, None] - 1) * np.linspace(0, 6, 16)
x = np.stack([np.sin(angles), np.cos(angles)], -1).astype("f4")
model = Recurrent(eqx.nn.GRUCell(2, 16, key=jax.random.key(0)), eqx.nn.Linear(16, 1, key=jax.random.key(1)))
state = optimizer.init(model)
for _ in range(30):
    model, state, loss = make_step(model, state, x, y)
print(loss)
