"""A small summary of where an output differs and by how much, for reports to draw."""

from dataclasses import dataclass

import numpy as np

from xladiff.base.compare.exact import ExactReal, distance, ulp_distance
from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.compare.tolerance import Tolerance
from xladiff.base.values.types import Array, element_of

_MOST_ROWS, _MOST_COLUMNS = 32, 64
_PIECE = 1 << 18
_BUCKETS = ("0", "1", "2-3", "4-15", "16-255", "256-65535", "65536+", "not finite")
_BUCKET_STARTS = np.array([1, 2, 4, 16, 256, 65536], np.float64)


@dataclass(frozen=True)
class Picture:
    output: int
    rows: int  # all axes but the last
    columns: int
    cells: tuple[tuple[int, ...], ...]  # percent of failing elements in each tile, rounded up
    histogram: tuple[tuple[str, int], ...]  # failing elements by ULP distance


def draw(actual: Array, expected: Array, tolerance: Tolerance, output: int) -> Picture:
    """Summarize the elements of an output that fail under the tolerance."""
    mask = mismatch_mask(actual, expected, tolerance)
    grid = mask.reshape(-1, mask.shape[-1] if mask.ndim else 1)
    bands = np.array_split(grid, min(len(grid), _MOST_ROWS))
    cells = tuple(
        tuple(map(_percent, np.array_split(band, min(grid.shape[1], _MOST_COLUMNS), 1))) for band in bands
    )
    counts = np.zeros(len(_BUCKETS), np.int64)
    for start in range(0, mask.size, _PIECE):
        failing = start + np.flatnonzero(mask.reshape(-1)[start : start + _PIECE])
        counts += np.bincount(_buckets(actual.flat[failing], expected.flat[failing]), minlength=len(_BUCKETS))
    return Picture(
        output, len(grid), grid.shape[1], cells, tuple(zip(_BUCKETS, counts.tolist(), strict=True))
    )


def _percent(tile: Array) -> int:
    return -(-100 * int(np.count_nonzero(tile)) // tile.size)


def _buckets(actual: Array, expected: Array) -> Array:
    if "c" in (actual.dtype.kind, expected.dtype.kind):
        return np.asarray(
            np.maximum(_buckets(actual.real, expected.real), _buckets(actual.imag, expected.imag))
        )
    with np.errstate(all="ignore"):
        if element_of(actual.dtype).kind == "float":
            steps = ulp_distance(actual, expected).astype(np.float64)
        else:
            steps = np.ceil(distance(ExactReal.of(actual), ExactReal.of(expected))[0])
        finite = np.isfinite(actual) & np.isfinite(expected)
    return np.where(finite, np.searchsorted(_BUCKET_STARTS, steps, side="right"), len(_BUCKETS) - 1)
