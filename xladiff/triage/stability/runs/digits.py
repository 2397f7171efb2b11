"""How many digits of a value are right, and whether more are lost than chance explains."""

import math
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, Element
from xladiff.ops import format_of, is_flushable, widen
from xladiff.oracle import CALIBRATION, distance, strided_sample

DOUBLE_BITS, EXTENDED_BITS = 53, int(np.finfo(np.longdouble).nmant) + 1
_SINGLE_BITS = 24
_SAMPLE = 1 << 16

Origin = tuple[int, int]  # the execution that made a value, or -1 for an input, and which result it is
Position = tuple[Origin, int]  # of an element, with its flat index


class Pair(NamedTuple):
    """One value of the program, both as its types round it and as it truly is."""

    rounded: Array
    precise: Array  # the same object where nothing was rounded on the way
    element: Element
    bits: int = EXTENDED_BITS  # of the significand of the narrowest type on the way
    precise_bits: int = EXTENDED_BITS  # the same for the precise value
    origin: Origin = (-1, 0)

    @property
    def is_exact(self) -> bool:
        return self.rounded is self.precise

    def at(self, indices: Array | slice) -> "Pair":
        """These elements, by their flat index."""
        rounded = np.asarray(self.rounded.flat[indices])
        precise = rounded if self.is_exact else np.asarray(self.precise.flat[indices])
        return Pair(rounded, precise, *self[2:])

    def item(self, index: int) -> "Pair":
        """One element, as arrays of length 1."""
        return self.at(np.array([index]))

    def sample(self, size: int) -> "Pair":
        """About so many elements, evenly spread."""
        if self.rounded.size <= size:
            return self
        return self.at(slice(None, None, self.rounded.size // size | 1))

    @property
    def roundoff(self) -> float:
        return 2.0**-self.bits

    @property
    def most_error(self) -> float:
        """The relative error past which the value has lost its digits."""
        return float(self.roundoff**CALIBRATION.least_right_share)


def absolute_errors(pair: Pair) -> Array:
    return distance(pair.rounded, pair.precise)


def relative_errors(pair: Pair) -> Array:
    """The relative error of each element. It is at most 1, which means that no digit is right."""
    gap = absolute_errors(pair)
    if not pair.element.is_inexact:
        return np.asarray(gap > 0, np.float64)
    return np.asarray(np.where(gap > 0, np.fmin(gap / np.abs(widen(pair.precise)), 1), 0), np.float64)


def as_digits(error: float, bits: int) -> float:
    return round(max(0.0, -math.log10(max(error, 2.0**-bits))), 1)


def right_digits(pair: Pair, lost: Array | None = None) -> float:
    """The right decimal digits of a typical element, or of a typical one among those `lost`."""
    if lost is None or not lost.size:
        return as_digits(typical_error(pair), pair.bits)
    return as_digits(_median(relative_errors(pair.at(lost))), pair.bits)


def typical_error(pair: Pair) -> float:
    """The median relative error. A zero for a number too small for the type does not count."""
    pair, least = pair.sample(_SAMPLE), format_of(pair.element).least_normal if pair.element.is_inexact else 0
    return _median(relative_errors(pair)[(np.abs(widen(pair.precise)) >= least) | (pair.rounded != 0)])


def lost_elements(pair: Pair, most_error: float | None = None, any_share: bool = False) -> Array:
    """The flat indices of the elements that have lost their digits, if they matter, the worst first.

    Elements that happen to lie near zero have large relative errors in any program. So there must be
    more such elements than chance gives, and a fair share of the whole unless their errors are also
    large beside a typical element. With `any_share`, only the first condition holds.
    """
    none = np.zeros(0, np.intp)
    if pair.is_exact or not pair.rounded.size:
        return none
    if not pair.element.is_inexact:
        wrong = np.flatnonzero(pair.rounded != pair.precise)
        return wrong if any_share or len(wrong) >= CALIBRATION.lost_share * pair.rounded.size else none
    limit, format = most_error or pair.most_error, format_of(pair.element)
    gap, size = absolute_errors(pair).reshape(-1), np.abs(widen(pair.precise)).reshape(-1)
    # A true value that the type cannot hold is not the fault of any op on the way.
    fits = (size <= format.greatest) & ((size >= format.least_normal) | (gap > format.least_normal))
    if len(broken := np.flatnonzero(fits & np.isinf(gap))):
        return broken
    if is_flushable(pair.element):
        fits &= (gap == 0) | (gap > format.least_normal)
    suspects = np.flatnonzero(fits & (gap > limit * size))
    errors = gap[suspects] / size[suspects]
    is_zero = _is_inexact_zero(errors, size[suspects], pair)
    fits[suspects[is_zero]] = False
    order = np.argsort(-errors[~is_zero], kind="stable")
    suspects, errors = suspects[~is_zero][order], np.asarray(errors[~is_zero][order], np.float64)
    if not len(suspects):
        return none
    counted = np.flatnonzero(fits)
    sample = strided_sample(counted, _SAMPLE)
    usual = max(_median(gap[sample] / size[sample]), pair.roundoff / 4)
    # Among a very few elements, one may be that large a share by chance.
    plainly_lost = max(CALIBRATION.plainly_lost_share * len(counted), CALIBRATION.least_plainly_lost)
    if usual > limit or len(suspects) >= plainly_lost:
        return suspects
    is_large = gap[suspects] > limit * _median(size[sample])
    for chosen, share in ((..., CALIBRATION.lost_share), (is_large, CALIBRATION.far_off_share)):
        least = 0 if any_share else share * len(counted)
        if count := _beyond_chance(errors[chosen], len(counted) * usual, least):
            return np.asarray(suspects[chosen][:count])
    return none


def _is_inexact_zero(errors: Array, sizes: Array, pair: Pair) -> Array:
    """Which elements are truly 0, so that the precise value is only its own rounding error.

    No digit of such an element can be right. Its two errors stand in about the ratio of the two precisions.
    """
    ratio = 2.0 ** (pair.precise_bits - max(pair.bits, _SINGLE_BITS))
    if _median(errors[errors > 2]) <= ratio / CALIBRATION.zero_margin:
        return np.asarray(errors > ratio / 4)
    # Among many such zeros, some come out exactly, and so have a relative error of only 1.
    is_zero = errors > max(2, ratio / CALIBRATION.zero_margin**4)
    return np.asarray(is_zero | (sizes <= CALIBRATION.zero_margin * np.median(sizes[is_zero])))


def _beyond_chance(errors: Array, scale: float, least: float) -> int:
    """How many of these errors (largest first) chance cannot explain. It gives `scale / e` errors above e."""
    counts = np.arange(1, len(errors) + 1)
    needed = CALIBRATION.chance_factor * CALIBRATION.lone_chance_factor ** (1 / counts)
    is_beyond = (counts * errors >= needed * scale) & (counts >= least)
    return int(counts[is_beyond].max(initial=0))


def _median(values: Array) -> float:
    """The upper median, since the mean of two errors may lie between a lost element and a right one."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0.0
