"""Logic, shifts and counts of bits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xladiff.base import Array, Element, element_of
from xladiff.ir import Value
from xladiff.ops.elementwise.integers import exact
from xladiff.ops.elementwise.templates import binary, small_numbers, unary
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.integer_types import bit_pattern, wrap
from xladiff.ops.op_def import BITS, INTEGER
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Rule, Step


def _logical_shift(function: Callable[..., Any]) -> Rule:
    def rule(step: Step, x: Array, amount: Array) -> Array:
        element, count = element_of(x.dtype), bit_pattern(amount)
        return wrap(np.where(count < element.bits, function(bit_pattern(x), count), np.uint64(0)), element)

    return rule


def _shift_right_arithmetic(step: Step, x: Array, amount: Array) -> Array:
    element = element_of(x.dtype)
    spare = 64 - element.bits
    signed = (bit_pattern(x) << np.uint64(spare)).astype(np.int64) >> spare
    return wrap(signed >> np.minimum(bit_pattern(amount), element.bits - 1).astype(np.int64), element)


def _count_leading_zeros(step: Step, x: Array) -> Array:
    element, smeared = element_of(x.dtype), bit_pattern(x)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> np.uint64(distance)
    return _count(step, element.bits - np.bitwise_count(smeared), element)


def _count(step: Step, count: Array, element: Element) -> Array:
    if element.bits > element.limits[1]:
        step.mark(SpecFreedom.WRAPPING, count > element.limits[1])
    return wrap(count, element)


def _popcnt(step: Step, x: Array) -> Array:
    return _count(step, np.bitwise_count(bit_pattern(x)), element_of(x.dtype))


def _sample_shift(s: Sampler, kind: str, x: Value) -> Value:
    """A shift by the full width or more is drawn only where integers may overflow."""
    most = x.type.element.bits - 1
    if s.rng.chance(0.75):
        return s.emit(
            kind, [x, small_numbers(s, x, 0, s.rng.choice((min(3, most), most + 2 * s.style.wrapping)))]
        )
    x, amount = s.rng.shuffled([x, partner(s, x)])
    return s.emit(kind, [x, amount if s.style.wrapping else s.emit("and", [amount, s.filled(most, x)])])


_shift = partial(binary, sample=_sample_shift)

OPS = [
    binary("and", BITS, exact(np.bitwise_and)),
    binary("or", BITS, exact(np.bitwise_or)),
    binary("xor", BITS, exact(np.bitwise_xor)),
    unary("not", BITS, exact(np.invert)),
    _shift("shift_left", INTEGER, _logical_shift(np.left_shift)),
    _shift("shift_right_arithmetic", INTEGER, _shift_right_arithmetic),
    _shift("shift_right_logical", INTEGER, _logical_shift(np.right_shift)),
    unary("popcnt", INTEGER, _popcnt),
    unary("count_leading_zeros", INTEGER, _count_leading_zeros),
]
