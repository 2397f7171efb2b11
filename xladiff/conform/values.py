"""The values that a cell tries. They come from a hash, so they are the same on every machine."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from xladiff.base import Array, Element, bits_of
from xladiff.ir import Shape
from xladiff.ops import cast

LONG = 131  # odd, and more than twice the widest vector of bytes
_MOST_COMBINATIONS = 1500


def all_values(element: Element) -> Array:
    return np.arange(1 << element.bits, dtype=f"u{element.dtype.itemsize}").view(element.dtype)


@cache
def edge_values(element: Element) -> Array:
    """Zeros, limits, ties, subnormals, infinities and NaN, as far as the type has them."""
    if element.bits <= 4:
        return all_values(element)
    if element.kind == "complex":
        info = element.finfo
        sizes = [0, -0.0, 1, -1, 0.5, -2.5, float(info.eps), 1 / float(info.eps), np.inf, np.nan]
        return np.stack(combinations([cast(sizes, element.part)] * 2), axis=-1).view(element.dtype)[:, 0]
    values = cast(_integer_edges(element) if element.is_integer else _float_edges(element), element)
    return values[np.sort(np.unique(bits_of(values), return_index=True)[1])]


def _integer_edges(element: Element) -> list[int]:
    (low, high), bits = element.limits, element.bits
    middles = [1 << bits // 2, (1 << bits // 2) - 1, high // 3, high // 2, high // 2 + 1]
    # The first whole numbers that f32 and f64 lack, and one that goes wrong if it is rounded twice.
    inexact = [2**24 + 1, 2**53 + 1, 2**62 + 2**38 + 1]
    edges = [0, 1, 2, 3, 7, -1, -2, -7, bits - 1, bits, bits + 1, *middles, *inexact]
    return [edge for edge in (*edges, low, low + 1, high - 1, high) if low <= edge <= high]


def _float_edges(element: Element) -> list[float]:
    info = element.finfo
    step, least, normal, most = map(
        float, (info.eps, info.smallest_subnormal, info.smallest_normal, info.max)
    )
    near_ties = [0.5, 0.5 - step / 4, 1.5, 2.5, 1 / step + 1]
    sizes = [0, 1, 2, 3, 0.1, 100, *near_ties, 1 + step, step, least, normal - least, normal, most, np.inf]
    return [*(sign * size for size in sizes for sign in (1.0, -1.0)), np.nan]


def is_narrow(element: Element) -> bool:
    """Whether compilers tend to emulate it with a wider type."""
    return element.kind != "bool" and element.bits < (16 if element.is_inexact else 8)


def combinations(columns: list[Array]) -> list[Array]:
    """Flat arrays that hold each choice of one value from every column."""
    places = np.indices([len(column) for column in columns]).reshape(len(columns), -1)
    return [column[place] for column, place in zip(columns, places, strict=True)]


class ValueSource:
    """A stream of arrays of one element type. Each call gives other values."""

    def __init__(self, element: Element, key: str) -> None:
        self.element, self._key, self._drawn = element, key, 0

    def of(self, element: Element) -> "ValueSource":
        """A new stream, of another type."""
        self._drawn += 1
        return ValueSource(element, f"{self._key}/{self._drawn}")

    def noise(self, *shape: int) -> Array:
        """Random 64-bit words."""
        self._drawn += 1
        digest = hashlib.shake_128(f"{self._key}/{self.element}/{self._drawn}".encode())
        return np.frombuffer(digest.digest(8 * math.prod(shape)), "<u8").reshape(shape)

    def uniform(self, *shape: int) -> Array:
        """Random float64 numbers from 0 up to 1."""
        return np.asarray((self.noise(*shape) >> 11) / 2.0**53)

    def cast(self, values: object) -> Array:
        return cast(values, self.element)

    def bits(self, *shape: int) -> Array:
        """Values with random bits. The type must not be complex."""
        patterns = self.noise(*shape) >> (64 - self.element.bits)
        return np.asarray(patterns).astype(f"u{self.element.dtype.itemsize}").view(self.element.dtype)

    def ordinary(self, *shape: int) -> Array:
        """Floats of everyday size, and integers of any number of bits."""
        if self.element.is_inexact:
            return self._inexact(4, shape)
        patterns = self.bits(*shape)
        if self.element.bits < 8:
            return patterns
        return np.asarray(patterns >> (self.noise(*shape) % self.element.bits).astype(patterns.dtype))

    def mixed(self, *shape: int) -> Array:
        """Edge values among ordinary ones."""
        edges, noise = edge_values(self.element), self.noise(*shape)
        return np.where(noise >> 63 == 0, edges[noise % len(edges)], self.ordinary(*shape))

    def ordered(self, *shape: int) -> Array:
        """Mixed values that are totally ordered: no NaN, no negative zero and no subnormal."""
        if self.element.kind == "complex":
            return self.ordinary(*shape)
        values = self.mixed(*shape)
        if self.element.kind != "float":
            return values
        is_normal = np.abs(values.astype(np.float64)) >= float(self.element.finfo.smallest_normal)
        return np.where(is_normal, values, self.cast(1))

    def terms(self, shape: Shape, count: int, degree: int = 1) -> Array:
        """Values for which a sum of `count` products of `degree` factors seldom overflows."""
        element = self.element
        if element.is_inexact and element.bits > 8:
            return self._inexact(2, shape)
        if element.is_inexact:  # a narrow float adds up small whole numbers without rounding
            largest_sum = min(2 ** (element.finfo.nmant + 1), float(element.finfo.max))
        else:
            largest_sum = element.limits[1]
        largest = (largest_sum / max(count, 1)) ** (1 / degree)
        values = self.noise(*shape) % max(1, int(0.99 * largest)) + 1
        if element.kind in ("int", "float"):
            values = np.where(self.uniform(*shape) < 0.5, -1, 1) * values.astype(np.int64)
        # Where not even ones fit, only a share of the values are nonzero.
        return self.cast(np.where(self.uniform(*shape) < largest, values, 0))

    def _inexact(self, size: float, shape: Shape) -> Array:
        real, imaginary = (size * (2 * self.uniform(*shape) - 1) for _ in range(2))
        return self.cast(real + 1j * imaginary if self.element.kind == "complex" else real)


def edge_operands(sources: Sequence[ValueSource]) -> list[Array]:
    """An operand from each source: every combination of edge values, or as many as fit, then ordinary ones.

    Their length is odd, so that vector code has a tail.
    """
    if len(sources) == 1 and sources[0].element.bits <= 8:
        columns = [all_values(sources[0].element)]
    else:
        columns = combinations([edge_values(source.element) for source in sources])
    if len(columns[0]) > _MOST_COMBINATIONS:
        chosen = sources[-1].noise(_MOST_COMBINATIONS) % len(columns[0])
        columns = [column[chosen] for column in columns]
    more = LONG + len(columns[0]) % 2
    return [np.concatenate([x, source.ordinary(more)]) for x, source in zip(columns, sources, strict=True)]
