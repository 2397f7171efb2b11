"""The layers that the models share. Norms and softmax work in at least f32, as real models do."""

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.models.model import NO_BUG, Bug, Tensor, Tree, widened


def dense(p: Tree, x: Tensor) -> Tensor:
    return x @ p["w"] + p["b"]


@jax.named_scope("layer_norm")
def layer_norm(p: Tree, x: Tensor, bug: Bug = NO_BUG, epsilon: float = 1e-5) -> Tensor:
    centred = widened(x) - widened(x).mean(-1, keepdims=True)
    variance = jnp.square(centred).sum(-1, keepdims=True) / (x.shape[-1] - (bug.kind == "unbiased"))
    return (centred * lax.rsqrt(variance + bug.epsilon(epsilon)) * p["w"] + p["b"]).astype(x.dtype)


@jax.named_scope("attention")
def attend(q: Tensor, k: Tensor, v: Tensor, visible: Tensor, heads: int) -> Tensor:
    """Takes (batch, tokens, width). `visible` broadcasts to (batch, heads, queries, keys)."""
    q, k, v = (x.reshape(*x.shape[:2], heads, -1) for x in (q, k, v))
    scores = widened(jnp.einsum("bqhd,bkhd->bhqk", q, k)) * q.shape[-1] ** -0.5
    shares = jax.nn.softmax(jnp.where(visible, scores, jnp.finfo(scores.dtype).min)).astype(v.dtype)
    return jnp.einsum("bhqk,bkhd->bqhd", shares, v).reshape(*q.shape[:2], -1)


@jax.named_scope("mlp")
def mlp(p: Tree, x: Tensor, bug: Bug = NO_BUG, approximate: bool = True) -> Tensor:
    hidden = jax.nn.gelu(dense(p["up"], x), approximate=approximate != (bug.kind == "other-gelu"))
    return dense(p["down"], bug.spoil(hidden))


@jax.named_scope("convolution")
def convolve(kernel: Tensor, x: Tensor, stride: int = 1, bug: Bug = NO_BUG) -> Tensor:
    """Takes NHWC images and an HWIO kernel, whose shape gives the number of groups."""
    reach, shift = kernel.shape[0] // 2, int(bug.kind == "padding")
    return lax.conv_general_dilated(
        x,
        kernel,
        (stride, stride),
        [(reach, reach), (reach + shift, reach - shift)],
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=x.shape[-1] // kernel.shape[2],
    )


@jax.named_scope("batch_norm")
def batch_norm(p: Tree, x: Tensor, bug: Bug = NO_BUG) -> Tensor:
    """With the statistics in `p` if it has them, else with the batch's own."""
    wide, axes = widened(x), (0, 1, 2)
    mean, variance = (p["mean"], p["variance"]) if "mean" in p else (wide.mean(axes), wide.var(axes))
    scale = lax.rsqrt(widened(variance) + bug.epsilon(1e-5)) * p["w"]
    return ((wide - mean) * scale + p["b"]).astype(x.dtype)


@jax.named_scope("max_pool")
def max_pool(x: Tensor) -> Tensor:
    return lax.reduce_window(
        x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), [(0, 0), (1, 1), (1, 1), (0, 0)]
    )
