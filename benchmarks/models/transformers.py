"""A causal transformer in the manner of GPT-2."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.models.layers import attend, dense, layer_norm, mlp
from benchmarks.models.model import GRADED_BUGS, Bug, Draws, Model, Tensor, Tree

BUGS = (*GRADED_BUGS, "other-gelu", "unbiased", "last-term", "mask")


def transformer(
    dtype: Any = np.float32,
    *,
    layers: int = 4,
    width: int = 64,
    heads: int = 4,
    tokens: int = 16,
    batch: int = 2,
    vocabulary: int = 200,
    seed: int = 0,
) -> Model:
    """It has about 12 * layers * width ** 2 parameters: a billion with 20 layers of width 2048."""
    draws = Draws(dtype, seed)
    inputs = {
        "params": draw_params(draws, layers, width, tokens, vocabulary),
        "tokens": draws.integers(vocabulary, batch, tokens),
    }
    return Model(
        "transformer", lambda x, bug: {"logits": forward(x["params"], x["tokens"], heads, bug)}, inputs, BUGS
    )


def draw_block(draws: Draws, width: int) -> Tree:
    return {
        "norm1": draws.norm(width),
        "qkv": draws.dense(width, 3 * width),
        "project": draws.dense(width, width),
        "norm2": draws.norm(width),
        "up": draws.dense(width, 4 * width),
        "down": draws.dense(4 * width, width),
    }


def draw_params(draws: Draws, layers: int, width: int, positions: int, vocabulary: int) -> Tree:
    return {
        "words": draws.normal(vocabulary, width, deviation=2 * width**-0.5),
        "positions": draws.normal(positions, width, deviation=2 * width**-0.5),
        "blocks": [draw_block(draws, width) for _ in range(layers)],
        "norm": draws.norm(width),
    }


def forward(params: Tree, tokens: Tensor, heads: int, bug: Bug) -> Tensor:
    """The bug goes into the middle block."""
    x = params["words"][tokens] + params["positions"][: tokens.shape[1]]
    for index, block in enumerate(params["blocks"]):
        here = bug.only_if(index == len(params["blocks"]) // 2)
        with jax.named_scope(f"block{index}"):
            visible = jnp.tri(tokens.shape[1], k=int(here.kind == "mask"), dtype=bool)
            q, k, v = queries_keys_values(block, x, here)
            x = finish_block(block, x, attend(q, k, v, visible, heads), here)
    return logits(params, x)


def queries_keys_values(block: Tree, x: Tensor, bug: Bug) -> list[Tensor]:
    return jnp.split(dense(block["qkv"], layer_norm(block["norm1"], x, bug)), 3, -1)


def finish_block(block: Tree, x: Tensor, attended: Tensor, bug: Bug) -> Tensor:
    x = x + dense(block["project"], attended)
    return x + mlp(block, layer_norm(block["norm2"], x), bug)


@jax.named_scope("logits")
def logits(params: Tree, x: Tensor) -> Tensor:
    return jnp.einsum("btd,vd->btv", layer_norm(params["norm"], x), params["words"])
