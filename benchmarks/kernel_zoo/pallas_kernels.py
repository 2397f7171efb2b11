"""Kernels in Pallas. They are interpreted, so they need no accelerator."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl

from benchmarks.kernel_zoo import problems
from benchmarks.kernel_zoo.problems import EPSILON, NARROW, ZooKernel

f32 = jnp.float32
TILE = 128
_call = functools.partial(pl.pallas_call, interpret=True)
_jit = functools.partial(jax.jit, static_argnames="bug")


def _inside(step: Any, length: int, shape: tuple[int, ...], axis: int) -> Any:
    return step * TILE + jax.lax.broadcasted_iota(jnp.int32, shape, axis) < length


@_jit
def matmul(a: Any, b: Any, bug: str = "") -> Any:
    (rows, depth), columns = a.shape, b.shape[1]

    def body(a_ref: Any, b_ref: Any, total_ref: Any) -> None:
        step = pl.program_id(2)
        left = jnp.where(_inside(step, depth, a_ref.shape, 1), a_ref[...], 0)
        right = (
            b_ref[...]
            if bug == "masks_one_factor"
            else jnp.where(_inside(step, depth, b_ref.shape, 0), b_ref[...], 0)
        )
        before = jnp.where(step % 2 == 0 if bug == "restarts_sum" else step == 0, 0, total_ref[...])
        product = jnp.dot(left, right, preferred_element_type=f32, precision="highest")
        total_ref[...] = (before + product).astype(total_ref.dtype)

    return _call(
        body,
        jax.ShapeDtypeStruct((rows, columns), a.dtype if bug == "narrow_accumulator" else f32),
        grid=(
            max(rows // TILE, 1) if bug == "floors_grid" else pl.cdiv(rows, TILE),
            pl.cdiv(columns, TILE),
            pl.cdiv(depth, TILE),
        ),
        in_specs=[
            pl.BlockSpec((TILE, TILE), lambda i, j, k: (i, k)),
            pl.BlockSpec((TILE, TILE), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((TILE, TILE), lambda i, j, k: (i, j)),
    )(a, b).astype(a.dtype)


@_jit
def attention(q: Any, k: Any, v: Any, bug: str = "") -> Any:
    heads, length, width = q.shape
    padded = [jnp.pad(x, ((0, 0), (0, -length % TILE), (0, 0))) for x in (q, k, v)]

    def body(q_ref: Any, k_ref: Any, v_ref: Any, out_ref: Any) -> None:
        rows = pl.program_id(1) * TILE + jnp.arange(TILE)[:, None]
        # The scale is folded into the narrow query, as many kernels do.
        query = (q_ref[...].astype(f32) * (width**-0.5 * 1.4426950408889634)).astype(q.dtype)

        def step(at: Any, state: Any) -> Any:
            top, total, mixed = state
            tile, columns = pl.ds(at * TILE, TILE), at * TILE + jnp.arange(TILE)
            scores = jnp.dot(query, k_ref[tile, :].T, preferred_element_type=f32, precision="highest")
            is_seen = (columns <= rows) & ((rows - columns < 512) | (bug != "hidden_window"))
            scores = jnp.where(is_seen, scores, -1e4 if bug == "finite_mask" else -jnp.inf)
            new = jnp.maximum(top, scores.max(1, keepdims=True))
            weights, shrink = jnp.exp2(scores - new), jnp.exp2(top - new)
            part = jnp.dot(
                weights.astype(q.dtype), v_ref[tile, :], preferred_element_type=f32, precision="highest"
            )
            total = total * (1 if bug == "sum_not_rescaled" else shrink) + weights.sum(1, keepdims=True)
            return new, total, mixed * shrink + part

        start = jnp.full((TILE, 1), -3e38), jnp.zeros((TILE, 1)), jnp.zeros((TILE, width))
        _, total, mixed = jax.lax.fori_loop(0, pl.program_id(1) + 1, step, start)
        out_ref[...] = (mixed / total).astype(q.dtype)

    tile = pl.BlockSpec((None, TILE, width), lambda head, at: (head, at, 0))
    whole = pl.BlockSpec((None, *padded[0].shape[1:]), lambda head, at: (head, 0, 0))
    shape, grid = jax.ShapeDtypeStruct(padded[0].shape, q.dtype), (heads, pl.cdiv(length, TILE))
    return _call(body, shape, grid=grid, in_specs=[tile, whole, whole], out_specs=tile)(*padded)[:, :length]


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _rms_norm(x: Any, weight: Any, bug: str) -> Any:
    def body(x_ref: Any, weight_ref: Any, out_ref: Any) -> None:
        wide = x_ref[...].astype(f32)
        scale = jax.lax.rsqrt((wide * wide).mean(1, keepdims=True) + EPSILON)
        out_ref[...] = (wide * scale * weight_ref[...].astype(f32)).astype(x.dtype)

    return _call(body, jax.ShapeDtypeStruct(x.shape, x.dtype))(x, weight)


def _rms_norm_backward(bug: str, saved: Any, upstream: Any) -> Any:
    def body(x_ref: Any, weight_ref: Any, dy_ref: Any, dx_ref: Any, dw_ref: Any) -> None:
        x, weight, dy = (ref[...].astype(f32) for ref in (x_ref, weight_ref, dy_ref))
        dy = jnp.broadcast_to(dy[:1], dy.shape) if bug == "first_upstream_row" else dy
        scale = jax.lax.rsqrt(
            (x * x).mean(1, keepdims=True) + (0 if bug == "no_epsilon_backward" else EPSILON)
        )
        normed, weighted = x * scale, dy * weight
        dx_ref[...] = (scale * (weighted - normed * (weighted * normed).mean(1, keepdims=True))).astype(
            dx_ref.dtype
        )
        dw_ref[...] = (
            (dy * normed)[: 256 if bug == "weight_gradient_of_256_rows" else None].sum(0).astype(dw_ref.dtype)
        )

    return tuple(_call(body, [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in saved])(*saved, upstream))


_rms_norm.defvjp(lambda x, weight, bug: (_rms_norm(x, weight, bug), (x, weight)), _rms_norm_backward)


@_jit
def rms_norm(x: Any, weight: Any, bug: str = "") -> Any:
    return _rms_norm(x, weight, bug)


def _kernel(function: Any, problem: problems.Problem, bugs: Any, **options: Any) -> ZooKernel:
    return ZooKernel(f"pallas {function.__name__}", problem, function, "jax", bugs, options=options)


KERNELS = [
    _kernel(
        matmul,
        problems.MATMUL,
        {"masks_one_factor": (), "restarts_sum": (), "floors_grid": (), "narrow_accumulator": NARROW},
    ),
    _kernel(
        attention, problems.ATTENTION, dict.fromkeys(("hidden_window", "finite_mask", "sum_not_rescaled"), ())
    ),
    _kernel(
        rms_norm,
        problems.RMS_NORM,
        dict.fromkeys(("first_upstream_row", "no_epsilon_backward", "weight_gradient_of_256_rows"), ()),
        grad=True,
    ),
]
