"""The families of values that the inputs of a trial are drawn from."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Element, TensorType
from xladiff.ops import format_of

NORMAL, POSITIVE, GIVEN, MASKED, UNUSED = "normal", "positive", "given", "masked", "unused"
ONES, INTEGERS, SPARSE, WIDE = "ones", "integers", "sparse", "wide"
# A large array repeats itself after this many elements. It is a prime, so no two rows are alike.
_PERIOD = 4_194_301
_WIDEST_INTEGER = 1000
# Past what f32 holds, and in 64 bits past what 32 do. Some of them can still be added.
_WIDE_INTEGERS = {32: 1 << 27, 64: 1 << 40}


@dataclass(frozen=True)
class Family:
    description: str
    # From standard normal draws, a generator, and the input's place among the float inputs.
    make: Callable[[Array, np.random.Generator, int], Array] = lambda x, rng, at: x
    is_generic: bool = False  # independent values of ordinary size, whose roundings cancel on average


FAMILIES = {
    NORMAL: Family("normal values", is_generic=True),
    GIVEN: Family("the examples' own values"),
    POSITIVE: Family("positive values", lambda x, rng, at: 0.25 + 1.5 * rng.random(len(x)), is_generic=True),
    ONES: Family("all ones", lambda x, rng, at: np.ones_like(x)),
    "zeros": Family("all zeros", lambda x, rng, at: np.zeros_like(x)),
    INTEGERS: Family("the values -1, 0 and 1", lambda x, rng, at: np.clip(np.rint(3 * x), -1, 1) + 0.0),
    SPARSE: Family("zeros with a few ones", lambda x, rng, at: 1.0 * (x > 1.2)),
    "short": Family("values of few digits", lambda x, rng, at: np.rint(32 * x) / 32 + 0.0),
    "large": Family("large values (about 30)", lambda x, rng, at: 30 * x),
    "huge": Family("large values (about 1,000)", lambda x, rng, at: 1000 * x),
    "tiny": Family("tiny values (about 0.001)", lambda x, rng, at: x / 1000),
    "minute": Family("tiny values (about 1e-6)", lambda x, rng, at: x / 1e6),
    "mixed": Family("values of mixed magnitudes", lambda x, rng, at: x * 2 ** rng.uniform(-10, 4, x.shape)),
    "offset": Family("values with an offset of 1,000", lambda x, rng, at: x + 1000),
    "negative": Family("values with an offset of -1,000", lambda x, rng, at: x - 1000),
    "opposed": Family("offsets of 12 and -12, by turns", lambda x, rng, at: x / 4 + 12 * (-1) ** at),
    WIDE: Family("integers of more than 24 bits"),
    MASKED: Family("values that are masked with -inf"),
    UNUSED: Family("NaN in unused slots"),
}


def draw(type: TensorType, family: str, place: int, rng: np.random.Generator) -> Array:
    """An array of the family's values. `place` counts the float inputs before this one."""
    count, element = min(type.size, _PERIOD), type.element

    def floats() -> Array:
        return FAMILIES[family].make(rng.standard_normal(count), rng, place)

    if element.kind == "complex":
        flat = (floats() + 1j * floats()).astype(element.dtype)
    elif element.kind == "float":
        flat = _within_range(floats(), element).astype(element.dtype)
    elif family in (ONES, "zeros", INTEGERS, SPARSE):
        whole = floats() if element.kind == "int" else np.abs(floats())
        flat = whole.astype(np.int64).astype(element.dtype)
    else:
        low, high = element.limits
        widest = _WIDE_INTEGERS.get(element.bits, high) if family == WIDE else _WIDEST_INTEGER
        low = max(low, 0 if family == POSITIVE else -widest)
        flat = rng.integers(low, min(high, widest), count, endpoint=True).astype(element.dtype)
    return np.resize(flat, type.shape) if type.size > count else flat.reshape(type.shape)


def _within_range(values: Array, element: Element) -> Array:
    if element.name == "f8E8M0FNU":  # a block scale: a power of two, which has no sign and no zero
        return np.clip(np.abs(values), 2.0**-20, 2.0**20)
    return np.clip(values, -format_of(element).greatest, format_of(element).greatest)


def with_masked(values: Array, rng: np.random.Generator) -> Array:
    """The values with -inf in a part of each row: by turns its start, scattered places, and its end."""
    length, rows = values.shape[-1], math.prod(values.shape[:-1])
    columns, turn = np.arange(length), (np.arange(rows) % 3)[:, np.newaxis]
    scattered = (rng.random((rows, length), np.float32) < 0.3) & (columns > 0) & (columns < length - 1)
    mask = np.choose(turn, [columns < 3 * length // 4, scattered, columns > length // 4])
    return np.where(mask.reshape(values.shape), np.asarray(-np.inf, values.dtype), values)
