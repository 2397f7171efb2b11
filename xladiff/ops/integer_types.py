"""Computing with integers of any width, of which NumPy has only some."""

import numpy as np

from xladiff.base import Array, Element, element_of


def native(array: Array) -> Array:
    """The same numbers in a type that NumPy computes with."""
    return array if array.dtype.kind in "biu" else array.astype(np.int8)


def bit_pattern(array: Array) -> Array:
    """The bits of each element, extended with zeros to 64."""
    mask = np.uint64((1 << element_of(array.dtype).bits) - 1)
    return np.asarray(native(array).astype(np.uint64) & mask)


def wrap(array: Array, element: Element) -> Array:
    """The integers modulo the range of the element type, in that type."""
    array = np.asarray(array)
    if element.is_native:
        return array.astype(element.dtype, copy=False)
    return np.asarray(array.astype(np.uint8) & ((1 << element.bits) - 1)).view(element.dtype)
