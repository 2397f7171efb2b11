"""The values of arguments and constants: mostly small, so that arithmetic on them stays exact."""

import numpy as np

from xladiff.base import Array, Element, TensorType
from xladiff.ir import Shape
from xladiff.ops.integer_types import wrap
from xladiff.ops.precision import format_of, make_complex
from xladiff.ops.sampling.rng import Rng
from xladiff.ops.sampling.style import Style

# Small numbers alone would never tell an unsigned value from a signed one of the same bits.
_SHARE_WITH_TOP_BIT = 0.3


def varied(rng: Rng, style: Style, type: TensorType) -> Array:
    """An array of random values, of the sort that the style asks for."""
    element, count = type.element, type.size
    if element.kind == "complex":
        part = TensorType(type.shape, element.part)
        return make_complex(varied(rng, style, part), varied(rng, style, part))
    if element.kind == "float" and style.reals:
        flat = uniform(rng, count, *style.reals)
    elif element.kind == "float":
        flat = _floats(rng, style, element, count)
    elif element.kind == "bool":
        flat = rng.integers(count, 0, 7) < rng.choice((1, 4, 4, 4, 7))
    elif rng.chance(style.extremes):
        flat = _extremes(rng, element, count)
    elif element.kind == "uint" and rng.chance(_SHARE_WITH_TOP_BIT):
        flat = _with_top_bit(rng, element, count)
    else:
        reach = min(rng.choice((3, 9, 9, 40, 1000)), 1 << max(element.bits - 3, 0))
        flat = rng.integers(count, -reach if style.is_signed and element.kind == "int" else 0, reach)
    return flat.astype(element.dtype).reshape(type.shape)


def uniform(rng: Rng, count: int, low: float, high: float) -> Array:
    return low + (high - low) * ((rng.words(count) >> np.uint64(11)) * 2.0**-53)


def _floats(rng: Rng, style: Style, element: Element, count: int) -> Array:
    """Floats with few digits. They are seldom zero, since arithmetic on a zero is apt to give -0."""
    digits = format_of(element).digits
    reach = min(rng.choice((3, 7, 15, 60)), 1 << max(digits // 2 - 1, 1))
    numbers = rng.integers(count, -reach if style.is_signed else 0, reach - 1)
    numbers += (numbers >= 0) & rng.chance(0.9)
    return numbers * (rng.choice((1.0, 1.0, 1.0, 0.5, 0.25)) if digits > 4 else 1.0)


def _with_top_bit(rng: Rng, element: Element, count: int) -> Array:
    """Unsigned numbers, some of them just past the signed range, where there is still room to add."""
    small = rng.integers(count, 0, min(9, element.limits[1] // 2)).astype(np.uint64)
    return wrap(small | (rng.words(count) & np.uint64(1 << (element.bits - 1))), element)


def full_range(rng: Rng, type: TensorType) -> Array:
    return wrap(rng.words(type.size), type.element).reshape(type.shape)


def _extremes(rng: Rng, element: Element, count: int) -> Array:
    if rng.chance(0.5):
        return wrap(rng.words(count), element)
    low, high = element.limits
    edges = [low, low + 1, high - 1, high, high // 2, high // 2 + 1, 0, 1, 2, -1]
    patterns = np.array([edge % (1 << 64) for edge in edges], np.uint64)
    return wrap(patterns[rng.integers(count, 0, len(edges) - 1)], element)


def notable(rng: Rng, style: Style, element: Element) -> Array:
    """A scalar of the sort that a rewrite rule tests for."""
    if rng.chance(0.35) or element.kind == "bool":
        return varied(rng, style, TensorType((), element))
    if element.is_inexact:
        return scalar(rng.choice((0, 1, 1, 2, 4, 0.5, -1, -2)[: 8 if style.is_signed else 6]), element)
    low, high = element.limits
    number = rng.choice((0, 0, 1, 1, -1, 2, 2, 4, 8, -2, -4, element.bits - 1, element.bits, low, high))
    return scalar(number if low <= number <= high else 1, element)


def scalar(number: float, element: Element) -> Array:
    return np.array(number).astype(element.dtype)


def drawn(rng: Rng, type: TensorType, low: int, high: int) -> Array:
    """Random whole numbers from `low` to `high`, or from the part of that range that the type holds."""
    if not type.element.is_inexact:
        least, most = type.element.limits
        low, high = min(max(low, least), most), max(min(high, most), least)
    return rng.integers(type.size, low, high).astype(type.element.dtype).reshape(type.shape)


def distinct(rng: Rng, shape: Shape, element: Element) -> Array:
    size = TensorType(shape, element).size
    return (np.argsort(rng.words(size), kind="stable") + 1).astype(element.dtype).reshape(shape)


def starts(rng: Rng, style: Style, type: TensorType, last: int) -> Array:
    """Start indices, mostly from 0 to `last`. The style says how often they are out of that range."""
    if not rng.chance(2 * style.unusual + style.out_of_range):
        return drawn(rng, type, 0, last)
    if rng.chance(0.15):
        return _extremes(rng, type.element, type.size).reshape(type.shape)
    return drawn(rng, type, -3, last + 4)


def cast(values: object, element: Element) -> Array:
    """The nearest values of the type. An unsigned float gets magnitudes, and its least value for 0."""
    if element.is_integer:
        return np.asarray(values, np.uint64 if element.kind == "uint" else np.int64).astype(element.dtype)
    if element.kind == "float" and not has_zero(element):
        values = np.maximum(np.abs(np.asarray(values, float)), float(element.finfo.min))
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(element.dtype)


def has_zero(element: Element) -> bool:
    return not element.is_inexact or float(element.finfo.min) < 0
