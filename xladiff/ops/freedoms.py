"""The reasons why a correct compiler may give other bits, and arrays that hold them for each element."""

import enum
import functools
from collections.abc import Iterable

import numpy as np

from xladiff.base.values.types import Array


class SpecFreedom(enum.Enum):
    WRAPPING = "an integer overflows"
    OPEN = "the spec leaves the result open"
    ROUNDING = "a float result is rounded"
    ORDER = "a float sum or product depends on its order or on the width it is computed in"
    APPROXIMATE = "a library function need not be correctly rounded"
    SUBNORMAL = "a subnormal is computed with"
    NAN = "a NaN is computed with"
    SIGNED_ZERO = "a negative zero is computed with"
    LOOSER_IN_XLA = "the spec fixes the result, but XLA documents a looser rule"

    @functools.cached_property
    def bit(self) -> np.uint16:
        return np.uint16(1 << list(SpecFreedom).index(self))


# A bit for each freedom of each element. A scalar stands for every element of its value.
Mask = Array
NONE: Mask = np.zeros((), np.uint16)


def marked(freedom: SpecFreedom, where: Array | bool = True) -> Mask:
    if where is True:
        return np.asarray(freedom.bit)
    return np.asarray(where * freedom.bit) if np.count_nonzero(where) else NONE


def union(mask: Mask) -> Mask:
    return np.asarray(np.bitwise_or.reduce(mask, axis=None)) if mask.ndim else mask


def joined(masks: Iterable[Mask]) -> Mask:
    """Element by element."""
    total = NONE
    for mask in masks:
        if mask is not NONE:
            total = mask if total is NONE else np.asarray(total | mask)
    return total


def compact(mask: Mask) -> Mask:
    if mask.ndim and (mask.size == 0 or mask.min() == mask.max()):
        mask = union(mask)
    return mask if mask.ndim or mask else NONE


def freedoms_in(mask: Mask) -> frozenset[SpecFreedom]:
    return _freedoms_of(int(union(mask)))


@functools.cache
def _freedoms_of(bits: int) -> frozenset[SpecFreedom]:
    return frozenset(freedom for freedom in SpecFreedom if bits & freedom.bit)
