"""A small image classifier: plain, strided and depthwise convolutions, two kinds of pooling, batch norms."""

from typing import Any

import jax
import numpy as np
from jax import lax

from benchmarks.models.layers import batch_norm, convolve, dense, max_pool
from benchmarks.models.model import GRADED_BUGS, Bug, Draws, Model, Tensor, Tree, widened


def convnet(
    dtype: Any = np.float32, *, side: int = 24, channels: int = 16, batch: int = 4, seed: int = 0
) -> Model:
    draws, wide = Draws(dtype, seed), 2 * channels
    kernels = {
        "stem": (5, 5, 3, channels),
        "middle": (3, 3, channels, channels),
        "strided": (3, 3, channels, wide),
        "depthwise": (3, 3, 1, wide),
    }
    params = {name: {"kernel": draws.weights(*s), "norm": draws.norm(s[-1])} for name, s in kernels.items()}
    inputs = {
        "params": params | {"head": draws.dense(wide, 10)},
        "images": draws.normal(batch, side, side, 3),
    }
    return Model("convnet", _classify, inputs, (*GRADED_BUGS, "last-term", "padding", "pool-count"))


def _classify(inputs: Tree, bug: Bug) -> Tree:
    params = inputs["params"]

    def layer(name: str, x: Tensor, stride: int = 1) -> Tensor:
        here = bug.only_if(name == "middle")
        with jax.named_scope(name):
            return batch_norm(params[name]["norm"], convolve(params[name]["kernel"], x, stride, here), here)

    x = max_pool(jax.nn.relu(layer("stem", inputs["images"])))
    x = jax.nn.relu(x + bug.spoil(layer("middle", x)))
    x = jax.nn.silu(layer("strided", x, 2))
    features = _average_pool(jax.nn.relu(layer("depthwise", x)), bug)
    with jax.named_scope("head"):
        logits = dense(params["head"], features.mean((1, 2)))
        return {"features": features, "log_probabilities": jax.nn.log_softmax(logits)}


@jax.named_scope("average_pool")
def _average_pool(x: Tensor, bug: Bug) -> Tensor:
    """The bug counts the padding too."""

    def total(values: Tensor) -> Tensor:
        return lax.reduce_window(widened(values), 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")

    return (total(x) / (9 if bug.kind == "pool-count" else total(lax.full_like(x, 1)))).astype(x.dtype)
