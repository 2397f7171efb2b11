"""One step of Adam on a small transformer, with its gradients clipped by their global norm."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.models.model import GRADED_BUGS, Bug, Draws, Model, Tensor, Tree, widened
from benchmarks.models.transformers import draw_params, forward

_RATE, _DECAYS, _HEADS = 1e-2, (0.9, 0.999), 2


def training_step(
    dtype: Any = np.float32,
    *,
    layers: int = 1,
    width: int = 32,
    tokens: int = 12,
    batch: int = 4,
    seed: int = 0,
) -> Model:
    """Adam's moments are at least f32, since squared gradients underflow in f16."""
    draws, moments = Draws(dtype, seed), Draws(jnp.promote_types(dtype, np.float32), seed + 1)
    params = draw_params(draws, layers, width, tokens, 64)
    inputs = {
        "params": params,
        "mean": jax.tree.map(lambda p: moments.normal(*p.shape, deviation=1e-3), params),
        "square": jax.tree.map(lambda p: moments.normal(*p.shape, deviation=1e-3) ** 2, params),
        "step": np.array(10, np.int32),
        "tokens": draws.integers(64, batch, tokens + 1),
    }
    return Model("training-step", _step, inputs, (*GRADED_BUGS, "last-term", "mask", "step-count", "no-clip"))


def _loss(params: Tree, tokens: Tensor, bug: Bug) -> Tensor:
    logits = widened(forward(params, tokens[:, :-1], _HEADS, bug))
    with jax.named_scope("loss"):
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[:, 1:, None], -1).mean()


def _step(inputs: Tree, bug: Bug) -> Tree:
    loss, gradients = jax.value_and_grad(_loss)(inputs["params"], inputs["tokens"], bug)
    with jax.named_scope("clip"):
        length = jnp.sqrt(sum(jnp.square(widened(g)).sum() for g in jax.tree.leaves(gradients)))
        factor = 1.0 if bug.kind == "no-clip" else jnp.minimum(1, 1 / length)
        gradients = jax.tree.map(lambda g: widened(g) * factor, gradients)
    with jax.named_scope("adam"):
        first, second = _DECAYS
        step = (inputs["step"] + (bug.kind != "step-count")).astype(loss.dtype)
        mean = jax.tree.map(lambda m, g: first * m + (1 - first) * g, inputs["mean"], gradients)
        square = jax.tree.map(lambda s, g: second * s + (1 - second) * g * g, inputs["square"], gradients)

        def updated(param: Tensor, m: Tensor, s: Tensor) -> Tensor:
            change = m / (1 - first**step) / (jnp.sqrt(s / (1 - second**step)) + 1e-8)
            return (param - _RATE * change).astype(param.dtype)

        params = jax.tree.map(updated, inputs["params"], mean, square)
    return {"loss": loss, "params": params, "mean": mean, "square": square}
