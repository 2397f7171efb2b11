"""Element-wise comparisons of flat arrays of any two real types, with no rounding on either side."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from xladiff.base.compare.tolerance import NAN_PAYLOAD, SIGNED_ZERO, Tolerance
from xladiff.base.values.types import Array, bits_of, element_of

# Far above the error of the few float64 steps that estimate a distance or a bound.
_MARGIN = 2.0**-40
_SMALLEST_SURE = 2.0**-1000
NO_DISTANCE = np.iinfo(np.uint64).max


@dataclass(frozen=True)
class ExactReal:
    """Each value as `high + low`, with `high` the nearest float64. Only 64-bit integers need `low`."""

    high: Array
    low: Array

    @staticmethod
    def of(array: Array) -> "ExactReal":
        if array.dtype.kind not in "iu" or array.itemsize < 8:
            return ExactReal(array.astype(np.float64), np.broadcast_to(0.0, array.shape))
        upper = (array >> 32).astype(np.float64) * 2.0**32
        lower = (array & 0xFFFFFFFF).astype(np.float64)
        high = upper + lower
        return ExactReal(high, lower - (high - upper))

    def fraction(self, index: int) -> Fraction:
        return Fraction(float(self.high[index])) + Fraction(float(self.low[index]))


def unequal(actual: Array, expected: Array) -> Array:
    """Where the bits differ, or for arrays of two types, the values."""
    differs: Array
    if actual.dtype == expected.dtype:
        differs = bits_of(actual) != bits_of(expected)
    elif actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
        differs = actual != expected
    else:
        left, right = ExactReal.of(actual), ExactReal.of(expected)
        differs = (
            (left.high != right.high)
            | (left.low != right.low)
            | _has_stray_bits(actual)
            | _has_stray_bits(expected)
        )
        if element_of(actual.dtype).kind == element_of(expected.dtype).kind == "float":
            differs |= np.signbit(left.high) != np.signbit(right.high)
    return differs


def tolerated(actual: Array, expected: Array, tolerance: Tolerance) -> Array:
    """Where the elements are within the tolerance."""
    left, right = ExactReal.of(actual), ExactReal.of(expected)
    passes = np.zeros(actual.shape, bool)
    if NAN_PAYLOAD in tolerance.allow:
        passes |= np.isnan(left.high) & np.isnan(right.high)
    if SIGNED_ZERO in tolerance.allow:
        passes |= (left.high == 0) & (right.high == 0)
    finite = np.isfinite(left.high) & np.isfinite(right.high)
    # An integer that is off by one is wrong, not rounded.
    if tolerance.ulp and element_of(actual.dtype).kind == "float":
        passes |= finite & (ulp_distance(actual, expected) <= tolerance.ulp)
    if tolerance.atol or tolerance.rtol:
        passes |= _within_bound(left, right, tolerance, finite & ~passes)
    passes &= ~(_has_stray_bits(actual) | _has_stray_bits(expected))
    return passes


def _has_stray_bits(array: Array) -> Array:
    """Where a type of under 8 bits has unused bits of its byte set, so that the byte holds no valid value."""
    bits = element_of(array.dtype).bits
    return np.asarray(bits_of(array) >> bits != 0) if bits < 8 else np.zeros((), bool)


def distance(left: ExactReal, right: ExactReal) -> tuple[Array, Array]:
    """The absolute difference as a float64, and where that needed no rounding."""
    rounded = left.high - right.high
    carried = rounded - left.high
    rest = (left.high - (rounded - carried)) - (right.high + carried) + (left.low - right.low)
    return np.abs(rounded + np.where(np.isfinite(rest), rest, 0)), (rest == 0) & (left.low == right.low)


def _within_bound(left: ExactReal, right: ExactReal, tolerance: Tolerance, candidates: Array) -> Array:
    """Which candidates are within atol and rtol. Those too close to call in f64 are decided in fractions."""
    gap, gap_is_exact = distance(left, right)
    bound = float(tolerance.atol) + float(tolerance.rtol) * np.abs(right.high)
    passes: Array = candidates & (gap <= bound)
    sure = (np.abs(gap - bound) > _MARGIN * bound + _SMALLEST_SURE) & np.isfinite(gap + bound)
    if not tolerance.rtol and float(tolerance.atol) == tolerance.atol:
        sure |= gap_is_exact
    atol, rtol = Fraction(tolerance.atol), Fraction(tolerance.rtol)
    for index in np.flatnonzero(candidates & ~sure).tolist():
        golden = right.fraction(index)
        passes[index] = abs(left.fraction(index) - golden) <= atol + rtol * abs(golden)
    return passes


def ulp_distance(actual: Array, expected: Array) -> Array:
    """Steps between finite values, in the float type of `actual`; a part of a step counts as one.

    A golden beyond that type's range is at `NO_DISTANCE`.
    """
    if actual.dtype == expected.dtype:
        return _steps(actual, expected)
    info = element_of(actual.dtype).finfo
    golden = ExactReal.of(expected)
    neighbour = golden.high.astype(actual.dtype)
    at_neighbour, at_actual = neighbour.astype(np.float64), actual.astype(np.float64)
    side = np.sign((golden.high - at_neighbour) + golden.low)
    beyond = (side != 0) & (side != np.sign(at_actual - at_neighbour))
    inside = (golden.high >= float(info.min)) & (golden.high <= float(info.max))
    return np.where(inside, _steps(actual, neighbour) + beyond, NO_DISTANCE)


def _steps(first: Array, second: Array) -> Array:
    one, other = _rank(first), _rank(second)
    return np.asarray(np.maximum(one, other) - np.minimum(one, other)).view(np.uint64)


def _rank(array: Array) -> Array:
    """The position of each float among the values of its type, with both zeros at 0."""
    element = element_of(array.dtype)
    bits = bits_of(array).astype(np.uint64)
    if float(element.finfo.min) >= 0:
        return bits.view(np.int64)
    sign = 1 << (element.bits - 1)
    magnitude = (bits & (sign - 1)).view(np.int64)
    return np.where(bits & sign, -magnitude, magnitude)
