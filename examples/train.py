"""A small training script, which knows nothing of xladiff."""

import jax
import jax.numpy as jnp
import numpy as np


def loss_of(params, x, y):
    return jnp.mean((jnp.tanh(x @ params["w1"]) @ params["w2"] - y) ** 2)


@jax.jit
def train_step(params, x, y):
    loss, slopes = jax.value_and_grad(loss_of)(params, x, y)
    return {"params": jax.tree.map(lambda value, slope: value - slope / 10, params, slopes), "loss": loss}


rng = np.random.default_rng(0)
x = rng.standard_normal((32, 4), np.float32)
state = {"params": {"w1": rng.standard_normal((4, 8), np.float32), "w2": rng.standard_normal(8, np.float32)}}
for _ in range(100):
    state = train_step(state["params"], x, x.sum(axis=1))
print(f"loss: {state['loss']:.2f}")
