"""Comparing whole outputs, a cache-sized piece at a time."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.compare.distances import Distances, largest_distances
from xladiff.base.compare.exact import tolerated, unequal
from xladiff.base.compare.runs import RunCollector
from xladiff.base.compare.tolerance import EXACT, Tolerance
from xladiff.base.values.names import label
from xladiff.base.values.numbers import format_bits, format_number
from xladiff.base.values.types import Array, TensorType, bits_of, bytes_of

MISMATCHES_SHOWN = 5
_PIECE = 1 << 15
_STRIDE_BYTES = 1 << 21


@dataclass(frozen=True)
class Mismatch:
    index: tuple[int, ...]
    actual: str
    expected: str
    actual_bits: str
    expected_bits: str

    @staticmethod
    def at(position: int, actual: Array, expected: Array) -> "Mismatch":
        index = tuple(int(axis) for axis in np.unravel_index(position, actual.shape))
        left, right = np.asarray(actual[index]), np.asarray(expected[index])
        return Mismatch(
            index, format_number(left), format_number(right), format_bits(left), format_bits(right)
        )


@dataclass(frozen=True)
class OutputComparison:
    index: int
    type: str
    expected_type: str
    elements: int
    mismatches: int = 0  # elements that fail
    tolerated: int = 0  # elements that are unequal, but inside the tolerance
    max_ulp: int | None = 0
    max_abs_diff: float | None = 0.0
    max_rel_diff: float | None = 0.0
    first: tuple[Mismatch, ...] = ()
    shape_differs: bool = False
    name: str = ""  # its path in the pytree that the function returns
    nonfinite: int = 0  # values that the distances leave out: a NaN or an infinity against something else
    places: int = 0  # a checksum of the positions that fail
    wrong_runs: str | None = ""  # those positions as runs, or None where they are too scattered

    @property
    def label(self) -> str:
        return label("output", self.index, self.name)

    @property
    def passed(self) -> bool:
        return not (self.mismatches or self.shape_differs)


def compare_output(
    actual: Array, expected: Array, tolerance: Tolerance = EXACT, index: int = 0
) -> OutputComparison:
    """Compare the output at `index` with its golden, and count and measure what differs."""
    heading = (index, str(TensorType.of(actual)), str(TensorType.of(expected)), actual.size)
    if actual.shape != expected.shape:
        return OutputComparison(*heading, actual.size, 0, None, None, None, shape_differs=True)
    mismatches = unequal_count = places = 0
    largest, runs = Distances(), RunCollector()
    positions: list[int] = []
    with np.errstate(all="ignore"):
        for start, parts in _unequal_pieces(actual, expected):
            differs = [unequal(left, right) for left, right in parts]
            fails = _failing(parts, differs, tolerance)
            unequal_count += int(np.count_nonzero(_any_part(differs)))
            if failing := int(np.count_nonzero(fails)):
                mismatches += failing
                runs.add(start, fails)
                places = zlib.crc32(np.packbits(fails).data, zlib.crc32(start.to_bytes(8), places))
            if len(positions) < MISMATCHES_SHOWN:
                positions += (start + np.flatnonzero(fails)[: MISMATCHES_SHOWN - len(positions)]).tolist()
            for (left, right), mask in zip(parts, differs, strict=True):
                largest = largest_distances(left, right, mask, largest)
    if not unequal_count:
        return OutputComparison(*heading)
    first = tuple(Mismatch.at(position, actual, expected) for position in positions)
    counts = (mismatches, unequal_count - mismatches)
    measured = OutputComparison(*heading, *counts, largest.ulp, largest.absolute, largest.relative, first)
    return replace(measured, nonfinite=largest.nonfinite, places=places, wrong_runs=runs.spelled())


def mismatch_mask(actual: Array, expected: Array, tolerance: Tolerance = EXACT) -> Array:
    """Which elements fail, for two arrays of one shape."""
    mask = np.zeros(actual.size, bool)
    with np.errstate(all="ignore"):
        for start, parts in _unequal_pieces(actual, expected):
            fails = _failing(parts, [unequal(left, right) for left, right in parts], tolerance)
            mask[start : start + fails.size] = fails
    return mask.reshape(actual.shape)


def agree(first: Sequence[Array], second: Sequence[Array], tolerance: Tolerance) -> bool:
    """Whether no element fails, for two lists of arrays of the same shapes."""
    return not any(mismatch_mask(*pair, tolerance).any() for pair in zip(first, second, strict=True))


def identical(first: Sequence[Array], second: Sequence[Array]) -> bool:
    """Whether two lists of arrays have the same length, types, shapes and bits."""
    return len(first) == len(second) and all(
        (one.dtype, one.shape) == (other.dtype, other.shape)
        and next(_unequal_pieces(one, other), None) is None
        for one, other in zip(first, second, strict=True)
    )


def _any_part(masks: list[Array]) -> Array:
    return masks[0] if len(masks) == 1 else masks[0] | masks[1]


def _failing(parts: list[tuple[Array, Array]], differs: list[Array], tolerance: Tolerance) -> Array:
    if tolerance:
        differs = [mask & ~tolerated(*part, tolerance) for part, mask in zip(parts, differs, strict=True)]
    return _any_part(differs)


def _unequal_pieces(actual: Array, expected: Array) -> Iterator[tuple[int, list[tuple[Array, Array]]]]:
    """Each piece that may differ, as its offset and pairs of real arrays. Equal bytes are skipped."""
    stride = _STRIDE_BYTES // actual.itemsize
    piece = _PIECE * max(1, 4 // actual.itemsize)
    for offset in range(0, actual.size, stride):
        left, right = _stretch(actual, offset, stride), _stretch(expected, offset, stride)
        if left.dtype != right.dtype or not _same_bytes(left, right):
            for start in range(0, left.size, piece):
                yield offset + start, _real_parts(left[start : start + piece], right[start : start + piece])


def _stretch(array: Array, offset: int, count: int) -> Array:
    if array.flags.c_contiguous:
        return array.reshape(-1)[offset : offset + count]
    return np.asarray(array.flat[offset : offset + count])


def _same_bytes(left: Array, right: Array) -> bool:
    if left[:1].tobytes() != right[:1].tobytes():
        return False
    if left.nbytes % 8:
        return bool((bits_of(left) == bits_of(right)).all())
    return bool((bytes_of(left).view(np.uint64) == bytes_of(right).view(np.uint64)).all())


def _real_parts(left: Array, right: Array) -> list[tuple[Array, Array]]:
    if "c" not in (left.dtype.kind, right.dtype.kind):
        return [(left, right)]
    return list(zip(_halves(left), _halves(right), strict=True))


def _halves(array: Array) -> tuple[Array, Array]:
    if array.dtype.kind != "c":
        # A real number has no imaginary part, and so no sign on it.
        return array, np.zeros(array.shape, np.int8)
    return array.real.copy(), array.imag.copy()
