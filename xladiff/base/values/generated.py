"""Seeded inputs for a signature.

They come from a hash, not from NumPy's generators, so a seed gives the same inputs on every NumPy release.
"""

import hashlib

import numpy as np

from xladiff.base.values.types import Array, Element, TensorType, bits_of

STYLES = ("small", "ordinary", "edge")


def generate_inputs(types: tuple[TensorType, ...], seed: int) -> tuple[Array, ...]:
    """Small whole numbers, values of everyday size, or each type's edge values, as the seed decides."""
    style = STYLES[seed % len(STYLES)]
    return tuple(_generate(type, style, f"{seed}/{index}") for index, type in enumerate(types))


def _generate(type: TensorType, style: str, key: str) -> Array:
    element = type.element.part
    count = type.size * (2 if type.element.kind == "complex" else 1)
    noise = np.frombuffer(hashlib.shake_128(key.encode()).digest(8 * count), "<u8")
    if element.kind == "bool":
        flat = noise % 2 == 1
    elif style == "small":
        flat = _pick(_small(element), noise)
    else:
        flat = _ordinary(element, noise)
        if style == "edge":
            flat = np.where(noise >> 60 < 12, bits_of(_pick(_edges(element), noise)), bits_of(flat))
    return flat.view(type.element.dtype).reshape(type.shape)


def _pick(choices: Array, noise: Array) -> Array:
    return choices[noise % len(choices)]


def _small(element: Element) -> Array:
    if element.is_integer:
        low, high = element.limits
        return np.arange(max(low, -8), min(high, 8) + 1).astype(element.dtype)
    floats = np.arange(-6.0, 7.0).astype(element.dtype)
    return floats[np.isfinite(floats)]


def _ordinary(element: Element, noise: Array) -> Array:
    if element.is_integer:
        low, high = max(element.limits[0], -1000), min(element.limits[1], 1000)
        return ((noise % (high - low + 1)).astype(np.int64) + low).astype(element.dtype)
    uniform = (noise >> 11).astype(np.float64) / 2.0**51 - 2
    return (np.abs(uniform) if float(element.finfo.min) >= 0 else uniform).astype(element.dtype)


def _edges(element: Element) -> Array:
    if element.is_integer:
        low, high = element.limits
        edges = [low, low + 1, -1, 0, 1, 2, element.bits - 1, element.bits, high // 2 + 1, high - 1, high]
        wide = np.uint64 if element.kind == "uint" else np.int64
        return np.array([edge for edge in edges if low <= edge <= high], wide).astype(element.dtype)
    info = element.finfo
    small = [0, info.smallest_subnormal, info.smallest_normal, info.eps]
    sizes = [*small, 0.5, 1, 1 + float(info.eps), info.max, np.inf]
    signed = [sign * float(size) for size in sizes for sign in (1, -1)]
    with np.errstate(all="ignore"):
        return np.array([*signed, np.nan]).astype(element.dtype)
