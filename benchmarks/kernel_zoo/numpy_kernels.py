"""Kernels in NumPy, tiled as those on a GPU are."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernel_zoo import problems
from benchmarks.kernel_zoo.problems import EPSILON, NARROW, SCALE_BLOCK, ZooKernel

f32 = np.float32
TILE = 32


def _stored(x: Any, like: Any) -> Any:
    return x.astype(like.dtype).astype(f32)


def _toward_zero(x: Any, dtype: Any) -> Any:
    rounded = x.astype(dtype)
    bits = rounded.view(f"u{rounded.itemsize}")
    return (bits - (np.abs(rounded.astype(f32)) > np.abs(x))).astype(bits.dtype).view(dtype)


@np.errstate(all="ignore")
def matmul(a: Any, b: Any, bug: str = "") -> Any:
    (rows, depth), columns = a.shape, b.shape[1]
    if bug == "ignores_strides":
        a = as_strided(a, strides=(depth * a.itemsize, a.itemsize))
    total = (
        np.empty((rows, columns), f32) if bug == "accumulator_not_zeroed" else np.zeros((rows, columns), f32)
    )
    left, right = a.astype(f32), b.astype(f32)
    if bug == "tf32":
        left, right = ((x.view(np.uint32) & 0xFFFFE000).view(f32) for x in (left, right))
    for start in range(0, min(depth, 1024) if bug == "at_most_32_tiles" else depth, TILE):
        if bug == "last_tile_overlaps" and start + TILE > depth >= TILE:
            start = depth - TILE
        total += left[:, start : start + TILE] @ right[start : start + TILE]
        total = _stored(total, a) if bug == "narrow_accumulator" else total
    return _toward_zero(total, a.dtype) if bug == "truncates" else total.astype(a.dtype)


@np.errstate(all="ignore")
def online_softmax(x: Any, bug: str = "") -> Any:
    top = np.full((len(x), 1), -1e4 / 16 if bug == "finite_first_maximum" else -np.inf, f32)
    total, scaled = np.zeros_like(top), x.astype(f32) * f32(np.log2(np.e))
    for start in range(0, x.shape[1], TILE):
        tile = scaled[:, start : start + TILE]
        new = np.maximum(top, tile.max(1, keepdims=True))
        offset = new if bug == "masked_first_tile" else np.where(np.isinf(new), f32(0), new)
        total = total * np.exp2(top - offset) + np.exp2(tile - offset).sum(1, keepdims=True)
        top = new
    return (np.exp2(scaled - top) / (total + f32(1e-3 if bug == "epsilon_in_sum" else 0))).astype(x.dtype)


@np.errstate(all="ignore")
def rms_norm(x: Any, weight: Any, bug: str = "") -> Any:
    wide = x.astype(f32)
    squares = _stored(wide * wide, x) if bug == "narrow_squares" else wide * wide
    count = max(x.shape[1] - (bug == "off_by_one"), 1)
    mean = squares.sum(1, keepdims=True) / f32(count)
    output = wide / np.sqrt(mean + f32(1e-6 if bug == "other_epsilon" else EPSILON)) * weight.astype(f32)
    if bug == "scratches_input":
        x[...] = output
    return output.astype(x.dtype)


@np.errstate(all="ignore")
def gelu(x: Any, bug: str = "") -> Any:
    wide = x.astype(f32)
    inner = f32(0.8 if bug == "short_constant" else np.sqrt(2 / np.pi)) * (wide + f32(0.044715) * wide**3)
    grown = np.exp(2 * inner)
    tanh = (grown - 1) / (grown + 1) if bug == "tanh_overflows" else 1 - 2 / (grown + 1)
    output = np.empty(len(x), x.dtype)
    length = -(-len(x) // TILE) * TILE if bug == "unmasked_store" else len(x)
    as_strided(output, (length,))[:] = np.resize(f32(0.5) * wide * (1 + tanh), length)
    return output


@np.errstate(all="ignore")
def decode(q: Any, keys: Any, values: Any, lengths: Any, bug: str = "") -> Any:
    filled = np.arange(keys.shape[1]) < lengths[:, None] + (bug == "one_slot_more")
    scores = np.einsum("bd,bsd->bs", q.astype(f32), keys.astype(f32)) * f32(q.shape[1] ** -0.5)
    scores = scores + f32(-1e30) * ~filled if bug == "adds_mask" else np.where(filled, scores, f32(-np.inf))
    weights = np.exp(scores - scores.max(1, keepdims=True))
    loaded = values.astype(f32) if bug == "loads_unused_values" else np.where(filled[..., None], values, 0)
    mixed = np.einsum("bs,bsd->bd", _stored(weights, q), loaded.astype(f32))
    return (mixed / weights.sum(1, keepdims=True)).astype(q.dtype)


@np.errstate(all="ignore")
def cross_entropy(logits: Any, labels: Any, bug: str = "") -> Any:
    wide = logits.astype(f32)
    top = wide[:, :TILE].max(1) if bug == "maximum_of_first_tile" else wide.max(1)
    total = top + np.log(np.exp(wide - top[:, None]).sum(1))
    chosen = wide[np.arange(len(wide)), labels.astype(np.uint8) if bug == "labels_in_8_bits" else labels]
    return ((_stored(total, logits) if bug == "narrow_logsumexp" else total) - chosen).astype(logits.dtype)


@np.errstate(all="ignore")
def scaled_matmul(a: Any, scales: Any, b: Any, bug: str = "") -> Any:
    wide = scales.astype(f32)
    wide = wide.T.reshape(wide.shape) if bug == "scales_by_column" else wide
    total = np.zeros((len(a), b.shape[1]), f32)
    for block, start in enumerate(range(0, a.shape[1], SCALE_BLOCK)):
        part = a[:, start : start + SCALE_BLOCK].astype(f32) @ b[start : start + SCALE_BLOCK].astype(f32)
        total += part * wide[:, [block // 2 * 2 if bug == "scale_for_two_blocks" else block]]
    return total.astype(b.dtype)


@np.errstate(all="ignore")
def row_sum(x: Any, bug: str = "") -> Any:
    wide = np.ascontiguousarray(x).astype(f32)
    if bug == "masks_by_multiplying" and x.flags.c_contiguous:
        width = -(-x.shape[1] // TILE) * TILE
        loaded = as_strided(x, (len(x), width), (x.shape[1] * x.itemsize, x.itemsize))
        wide = loaded.astype(f32) * (np.arange(width) < x.shape[1])
    # Parts arrive in any order, as with atomic adds.
    parts = [wide[:, start : start + TILE].sum(1) for start in range(0, wide.shape[1], TILE)]
    rng = np.random.default_rng()
    lost = int(bug == "race" and len(parts) > 1 and rng.random() < 0.1)
    return np.sum(rng.permutation(parts)[lost:], 0).astype(x.dtype)


def argmax(x: Any, bug: str = "") -> Any:
    wide = np.maximum(x.astype(f32), 0) if bug == "starts_at_zero" else x.astype(f32)
    return x.shape[1] - 1 - wide[:, ::-1].argmax(1) if bug == "last_of_a_tie" else wide.argmax(1)


def _kernel(function: Any, problem: problems.Problem, everywhere: str, **only: Any) -> ZooKernel:
    bugs = dict.fromkeys(everywhere.split(), ()) | only
    return ZooKernel(f"numpy {function.__name__}", problem, function, "numpy", bugs)


KERNELS = [
    _kernel(
        matmul,
        problems.MATMUL,
        "ignores_strides accumulator_not_zeroed at_most_32_tiles last_tile_overlaps",
        narrow_accumulator=NARROW,
        truncates=NARROW,
        tf32=["f32"],
    ),
    _kernel(online_softmax, problems.SOFTMAX, "finite_first_maximum masked_first_tile epsilon_in_sum"),
    _kernel(rms_norm, problems.RMS_NORM, "off_by_one other_epsilon scratches_input", narrow_squares=["f16"]),
    _kernel(gelu, problems.GELU, "short_constant tanh_overflows unmasked_store"),
    _kernel(decode, problems.DECODE, "one_slot_more adds_mask loads_unused_values"),
    _kernel(
        cross_entropy,
        problems.CROSS_ENTROPY,
        "maximum_of_first_tile labels_in_8_bits",
        narrow_logsumexp=NARROW,
    ),
    _kernel(scaled_matmul, problems.SCALED_MATMUL, "scales_by_column scale_for_two_blocks"),
    _kernel(row_sum, problems.ROW_SUM, "masks_by_multiplying race"),
    _kernel(argmax, problems.ARGMAX, "starts_at_zero last_of_a_tie"),
]
