"""How far apart two arrays are, where either may hold NaNs and infinities."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ops import widen


def distance(found: Array, precise: Array) -> Array:
    """For each element. Two NaNs, or equal infinities, are 0 apart, and infinitely far from anything else."""
    gap = np.asarray(np.abs(widen(found) - widen(precise)))
    if np.isfinite(gap.sum()):
        return gap
    if found.dtype.kind == "c" and precise.dtype.kind == "c":
        return np.asarray(np.hypot(distance(found.real, precise.real), distance(found.imag, precise.imag)))
    found, precise = widen(found), widen(precise)
    is_same = (found == precise) | (np.isnan(found) & np.isnan(precise))
    return np.where(np.isfinite(gap), gap, np.where(is_same, 0, np.inf))


def overall_distance(one: Sequence[Array], other: Sequence[Array]) -> tuple[int, float]:
    """How many NaNs and infinities two runs do not share, and then their largest relative gap."""
    unshared, largest = 0, 0.0
    with np.errstate(all="ignore"):
        for x, y in zip(map(widen, one), map(widen, other), strict=True):
            finite, gaps = np.isfinite(x) & np.isfinite(y), distance(x, y)
            unshared += int(np.count_nonzero(gaps[~finite]))
            scale = np.maximum(np.abs(x), np.abs(y)).max(where=finite, initial=0) or 1
            largest = max(largest, float(gaps.max(where=finite, initial=0) / scale))
    return unshared, largest


def strided_sample(array: Array, size: int = 1 << 14) -> Array:
    """About `size` elements. The stride is odd, so that it does not keep to a few columns."""
    return np.asarray(array.flat[:: array.size // size | 1])


def index_of_max(array: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(array.argmax(), array.shape)))
