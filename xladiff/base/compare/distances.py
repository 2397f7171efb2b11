"""The largest distances between two flat arrays, over the pairs in which both are finite.

Arrays of one type stay in that type's width, which is what keeps a comparison of gigabytes quick.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xladiff.base.compare.exact import NO_DISTANCE, ExactReal, distance, ulp_distance
from xladiff.base.values.types import Array, bits_of, element_of


@dataclass(frozen=True)
class Distances:
    """The largest distances, each None if no pair has one. `relative` skips pairs whose golden is zero."""

    ulp: int | None = None
    absolute: float | None = None
    relative: float | None = None
    nonfinite: int = 0  # pairs that no distance describes: a NaN or an infinity against something else

    def __or__(self, other: "Distances") -> "Distances":
        return Distances(
            _larger(self.ulp, other.ulp),
            _larger(self.absolute, other.absolute),
            _larger(self.relative, other.relative),
            self.nonfinite + other.nonfinite,
        )


def _larger(*distances: Any) -> Any:
    return max((found for found in distances if found is not None), default=None)


def largest_distances(actual: Array, expected: Array, differs: Array, so_far: Distances) -> Distances:
    """Update `so_far` with the distances in this piece, whose unequal elements `differs` marks."""
    element = element_of(actual.dtype)
    quick = None
    # Where most elements differ, measuring all in their own type is quicker than picking those out.
    is_dense = 2 * np.count_nonzero(differs) > differs.size > 1024
    if is_dense and actual.dtype == expected.dtype and element.bits >= 8:
        if element.is_integer:
            quick = _of_integers(actual, expected, so_far.relative or 0)
        elif float(element.finfo.min) < 0:
            quick = _of_floats(actual, expected)
    return so_far | (quick or _of_any(actual[differs], expected[differs]))


def _of_any(actual: Array, expected: Array) -> Distances:
    finite = np.isfinite(actual) & np.isfinite(expected)
    nonfinite = 0 if finite.all() else np.count_nonzero(~finite & ~(np.isnan(actual) & np.isnan(expected)))
    return replace(_of_finite(actual[finite], expected[finite]), nonfinite=int(nonfinite))


def _of_finite(actual: Array, expected: Array) -> Distances:
    if actual.size == 0:
        return Distances()
    golden = ExactReal.of(expected)
    gap, _ = distance(ExactReal.of(actual), golden)
    nonzero = golden.high != 0
    relative = float((gap[nonzero] / np.abs(golden.high[nonzero])).max()) if nonzero.any() else None
    if element_of(actual.dtype).kind == "float":
        steps = int(ulp_distance(actual, expected).max())
        return Distances(None if steps == NO_DISTANCE else steps, float(gap.max()), relative)
    return Distances(math.ceil(gap.max()), float(gap.max()), relative)


def _of_integers(actual: Array, expected: Array, relative_to_beat: float) -> Distances:
    gap = np.maximum(actual, expected)
    gap -= np.minimum(actual, expected)
    gap = bits_of(gap)
    widest = int(gap.max())
    # Dividing takes most of the time, so skip it if no quotient could be a new maximum.
    if widest / max(1, int(expected.min())) <= relative_to_beat:
        return Distances(widest, float(widest))
    ratio = gap.astype(np.float32)
    ratio /= expected.astype(np.float32)
    at = _largest_ratio(np.abs(ratio, out=ratio), expected)
    return Distances(widest, float(widest), None if at is None else int(gap[at]) / abs(int(expected[at])))


def _of_floats(actual: Array, expected: Array) -> Distances | None:
    """The distances, or None if a value or a distance is not finite in the working type."""
    working = "f8" if actual.itemsize == 8 else "f4"
    left, right = actual.astype(working, copy=False), expected.astype(working, copy=False)
    gap = left - right
    np.abs(gap, out=gap)
    widest = gap.argmax()
    if not np.isfinite(gap[widest]):
        return None
    gap /= right
    at = _largest_ratio(np.abs(gap, out=gap), right)
    if at is not None and not np.isfinite(gap[at]):
        return None
    relative = None if at is None else abs((float(left[at]) - float(right[at])) / float(right[at]))
    return Distances(_most_steps(actual, expected), abs(float(left[widest]) - float(right[widest])), relative)


def _largest_ratio(ratio: Array, expected: Array) -> int | None:
    """The index of the largest ratio whose golden is not zero, if there is one."""
    at = int(ratio.argmax())
    if expected[at] == 0:
        # Clearing the bits is several times quicker than a masked store.
        bits_of(ratio)[...] *= expected != 0
        at = int(ratio.argmax())
    return at if expected[at] != 0 else None


def _most_steps(actual: Array, expected: Array) -> int:
    """The largest distance in ULPs between finite floats, computed on their bits."""
    left, right = actual.view(f"i{actual.itemsize}"), expected.view(f"i{actual.itemsize}")
    signs = left ^ right
    across_zero = 0
    if signs.min() < 0:
        magnitude = np.iinfo(left.dtype).max
        left, right = left & magnitude, right & magnitude
        signs >>= 8 * actual.itemsize - 1
        signs &= left + right
        across_zero = int(bits_of(signs).max())
    np.subtract(left, right, out=signs)
    return max(across_zero, int(signs.max()), -int(signs.min()))
