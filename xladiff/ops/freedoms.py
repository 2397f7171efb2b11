"""The reasons why a correct compiler may give other bits, and masks that record them for each element."""

import enum
import functools
from collections.abc import Iterable

import numpy as np

from xladiff.base import Array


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


# A mask has a bit for each freedom, at each element of a value. A scalar mask applies to all elements.
Mask = Array
NONE: Mask = np.zeros((), np.uint16)


def marked(freedom: SpecFreedom, where: Array | bool = True) -> Mask:
    """A mask with this freedom at the elements where `where` is true."""
    if where is True:
        return np.asarray(freedom.bit)
    return np.asarray(where * freedom.bit) if np.count_nonzero(where) else NONE


def union(mask: Mask) -> Mask:
    """A scalar mask with the freedoms of any element."""
    return np.asarray(np.bitwise_or.reduce(mask, axis=None)) if mask.ndim else mask


def joined(masks: Iterable[Mask]) -> Mask:
    """The union of several masks, element by element."""
    total = NONE
    for mask in masks:
        if mask is not NONE:
            total = mask if total is NONE else np.asarray(total | mask)
    return total


def compact(mask: Mask) -> Mask:
    """The mask as a scalar if all its elements are equal, and as `NONE` if it holds no freedom."""
    if mask.ndim and (mask.size == 0 or mask.min() == mask.max()):
        mask = union(mask)
    return mask if mask.ndim or mask else NONE


def freedoms_in(mask: Mask) -> frozenset[SpecFreedom]:
    return _freedoms_of(int(union(mask)))


@functools.cache
def _freedoms_of(bits: int) -> frozenset[SpecFreedom]:
    return frozenset(freedom for freedom in SpecFreedom if bits & freedom.bit)
