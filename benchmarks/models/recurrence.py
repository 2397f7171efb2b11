"""An LSTM with a norm in its cell, as one scan."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.models.layers import dense, layer_norm
from benchmarks.models.model import GRADED_BUGS, Bug, Draws, Model, Tree


def lstm(
    dtype: Any = np.float32, *, steps: int = 40, width: int = 48, batch: int = 4, seed: int = 0
) -> Model:
    draws = Draws(dtype, seed)
    inputs = {
        "params": {"gates": draws.dense(2 * width, 4 * width), "norm": draws.norm(width)},
        "sequence": draws.normal(steps, batch, width),
    }
    return Model("lstm", _unroll, inputs, (*GRADED_BUGS, "unbiased", "last-term", "stale-cell"))


def _unroll(inputs: Tree, bug: Bug) -> Tree:
    params = inputs["params"]

    @jax.named_scope("cell")
    def step(state: Tree, x: Tree) -> Tree:
        hidden, old = state
        gates = dense(params["gates"], bug.spoil(jnp.concatenate([x, hidden], -1)))
        admit, keep, emit, proposal = jnp.split(gates, 4, -1)
        cell = jax.nn.sigmoid(keep + 1) * old + jax.nn.sigmoid(admit) * jnp.tanh(proposal)
        shown = layer_norm(params["norm"], old if bug.kind == "stale-cell" else cell, bug)
        hidden = jax.nn.sigmoid(emit) * jnp.tanh(shown)
        return (hidden, cell), hidden

    zeros = jnp.zeros_like(inputs["sequence"][0])
    (_, cell), hidden = jax.lax.scan(step, (zeros, zeros), inputs["sequence"])
    return {"cell": cell, "hidden": hidden}
