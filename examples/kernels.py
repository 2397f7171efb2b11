"""Two Pallas kernels for `xladiff verify`. One has a bug that a test at a round size does not see."""

import functools

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl

import xladiff


def plain_sum(x):
    return x.astype(jnp.float32).sum(axis=1).astype(x.dtype)


def tiled_sum(x, block, steps):
    def body(x_ref, total_ref):
        step = pl.program_id(0)
        is_inside = step * block + jnp.arange(block) < x.shape[1]
        part = jnp.where(is_inside, x_ref[...], 0).astype(jnp.float32).sum(axis=1)
        total_ref[...] = jnp.where(step == 0, 0, total_ref[...]) + part

    totals = jax.ShapeDtypeStruct(x.shape[:1], jnp.float32)
    tiles = [pl.BlockSpec((len(x), block), lambda step: (0, step))]
    return pl.pallas_call(body, totals, grid=(steps,), in_specs=tiles, interpret=True)(x).astype(x.dtype)


@xladiff.kernel(
    reference=plain_sum,
    inputs={"x": "MxNxT"},
    types={"T": ["bf16", "f32"]},
    op="reduce.sum",
    configs=[{"block": 32}, {"block": 128}],
)
@functools.partial(jax.jit, static_argnames="block")
def row_sum(x, block=32):
    return tiled_sum(x, block, pl.cdiv(x.shape[1], block))


@xladiff.kernel(reference=plain_sum, inputs={"x": "MxNxT"}, types={"T": ["f32"]}, op="reduce.sum")
@jax.jit
def hasty_row_sum(x):
    return tiled_sum(x, 32, max(x.shape[1] // 32, 1))
