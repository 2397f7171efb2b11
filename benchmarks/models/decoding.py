"""A transformer that writes tokens one by one, with a cache of its keys and values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benchmarks.models.layers import attend
from benchmarks.models.model import GRADED_BUGS, Bug, Draws, Model, Tensor, Tree, widened
from benchmarks.models.transformers import draw_params, finish_block, logits, queries_keys_values

_Choose = Callable[[Tensor, Tensor], Tensor]
_HEADS = 2


def greedy_decode(dtype: Any = np.float32, **sizes: int) -> Model:
    return _decoder("greedy-decode", lambda scores, key: scores.argmax(-1), dtype, **sizes)


def sampled_decode(dtype: Any = np.float32, **sizes: int) -> Model:
    return _decoder("sampled-decode", _sample, dtype, **sizes)


@jax.named_scope("sample")
def _sample(scores: Tensor, key: Tensor) -> Tensor:
    """Among the best twenty. The noise is f32 for every type, so that all draw the same."""
    best, _ = lax.top_k(scores, 20)
    noisy = jnp.where(scores >= best[:, -1:], scores / 0.8, -jnp.inf)
    return (noisy + jax.random.gumbel(key, scores.shape, np.float32)).argmax(-1)


def _decoder(
    name: str,
    choose: _Choose,
    dtype: Any,
    layers: int = 2,
    width: int = 32,
    steps: int = 12,
    batch: int = 3,
    vocabulary: int = 100,
    seed: int = 0,
) -> Model:
    draws = Draws(dtype, seed)
    inputs = {
        "params": draw_params(draws, layers, width, steps, vocabulary),
        "first": draws.integers(vocabulary, batch),
        "key": np.array([0, seed], np.uint32),
    }
    return Model(name, partial(_decode, choose), inputs, (*GRADED_BUGS, "last-term", "cache-slot"))


def _decode(choose: _Choose, inputs: Tree, bug: Bug) -> Tree:
    params, first = inputs["params"], inputs["first"]
    steps, width = params["positions"].shape

    def step(state: Tree, position: Tensor) -> Tree:
        token, caches = state
        x, new_caches = (params["words"][token] + params["positions"][position])[:, None], []
        for index, (block, cache) in enumerate(zip(params["blocks"], caches, strict=True)):
            with jax.named_scope(f"block{index}"):
                x, cache = _cached_block(block, x, cache, position, bug.only_if(index == len(caches) // 2))
            new_caches.append(cache)
        scores = widened(logits(params, x))[:, 0]
        token = choose(scores, jax.random.fold_in(inputs["key"], position)).astype(first.dtype)
        return (token, new_caches), {"tokens": token, "logits": scores}

    empty = jnp.zeros((len(first), steps, width), params["words"].dtype)
    caches = [[empty, empty] for _ in params["blocks"]]
    return lax.scan(step, (first, caches), jnp.arange(steps, dtype=np.int32))[1]


def _cached_block(block: Tree, x: Tensor, cache: Tree, position: Tensor, bug: Bug) -> Tree:
    q, *new = queries_keys_values(block, x, bug)
    slot = jnp.maximum(position - 1, 0) if bug.kind == "cache-slot" else position
    cache = [lax.dynamic_update_slice_in_dim(*pair, slot, 1) for pair in zip(cache, new, strict=True)]
    visible = jnp.arange(cache[0].shape[1]) <= position
    return finish_block(block, x, attend(q, cache[0], cache[1], visible, _HEADS), bug), cache
