"""A transformer's training step on eight devices: data parallel over two, and tensor parallel over four."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

from benchmarks.models.model import Draws, Tensor, Tree, widened

MESH = AbstractMesh((2, 4), ("data", "model"), (AxisType.Auto,) * 2)
_HEADS, _WORDS, _RATE = 4, 32, 0.5
_LAYER = {"qkv": P(None, None, "model"), "out": P("model"), "up": P(None, "model"), "down": P("model")}


def draw_inputs(dtype: Any, layers: int = 1, width: int = 32, tokens: int = 8, batch: int = 4) -> Tree:
    draws, deviation = Draws(dtype, 0), width**-0.5
    shapes = {
        "qkv": (3, width, _HEADS, width // _HEADS),
        "out": (_HEADS, width // _HEADS, width),
        "up": (width, 4 * width),
        "down": (4 * width, width),
    }
    params = {
        "embedding": draws.normal(_WORDS, width, deviation=deviation),
        "layers": [
            {name: draws.normal(*shape, deviation=deviation) for name, shape in shapes.items()}
            for _ in range(layers)
        ],
    }
    return {"params": params, "tokens": draws.integers(_WORDS, batch, tokens + 1)}


def module(inputs: Tree, how: str) -> str:
    """`plain`, `annotated` for the partitioner, `manual` with shard_map, or that with a psum `missing`."""
    layers = [_LAYER] * len(inputs["params"]["layers"])
    specs = {"params": {"embedding": P(), "layers": layers}, "tokens": P("data")}

    def plain_loss(params: Tree, tokens: Tensor) -> Tensor:
        return _loss(params, tokens, lambda x, _: x)

    @jax.shard_map(mesh=MESH, in_specs=(specs["params"], specs["tokens"]), out_specs=P())
    def manual_loss(params: Tree, tokens: Tensor) -> Tensor:
        def total(x: Tensor, where: str) -> Tensor:
            return x if how == "missing" and where == "down" else jax.lax.psum(x, "model")

        # The mean makes the devices agree even without the sum, so that only the plain program can tell.
        return jax.lax.pmean(_loss(params, tokens, total), ("data", "model") if how == "missing" else "data")

    def step(inputs: Tree) -> Tree:
        loss = plain_loss if how in ("plain", "annotated") else manual_loss
        value, gradients = jax.value_and_grad(loss)(inputs["params"], inputs["tokens"])
        return {
            "loss": value,
            "params": jax.tree.map(lambda p, g: p - _RATE * g, inputs["params"], gradients),
        }

    def described(array: Tensor, spec: Any) -> Any:
        sharding = None if how == "plain" else NamedSharding(MESH, spec)
        return jax.ShapeDtypeStruct(np.shape(array), array.dtype, sharding=sharding)

    traced = jax.jit(step).trace(jax.tree.map(described, inputs, specs))
    return str(traced.lower(lowering_platforms=("cpu",)).as_text())


def _normalized(x: Tensor) -> Tensor:
    wide = widened(x)
    return (wide * jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype)


def _loss(params: Tree, tokens: Tensor, total: Callable[[Tensor, str], Tensor]) -> Tensor:
    """`total` adds up what the devices have made of their heads, or of their part of the hidden layer."""
    x, length = params["embedding"][tokens[:, :-1]], tokens.shape[1] - 1
    for layer in params["layers"]:
        q, k, v = jnp.einsum("btd,cdhe->cbhte", _normalized(x), layer["qkv"])
        scores = widened(jnp.einsum("bhte,bhse->bhts", q, k)) * q.shape[-1] ** -0.5
        weights = jax.nn.softmax(jnp.where(np.tri(length, dtype=bool), scores, -1e9)).astype(x.dtype)
        x += total(jnp.einsum("bhte,hed->btd", weights @ v, layer["out"]), "out")
        x += total(jax.nn.gelu(_normalized(x) @ layer["up"]) @ layer["down"], "down")
    logits = widened(_normalized(x) @ params["embedding"].T)
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[:, 1:, None], -1).mean()
