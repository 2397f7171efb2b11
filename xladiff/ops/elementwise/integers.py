"""Elementwise arithmetic on integers and booleans."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.base.values.types import Array, Element, element_of
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.step import Rule, Step


def native(array: Array) -> Array:
    """The same numbers in a type that NumPy computes with."""
    return array if array.dtype.kind in "biu" else array.astype(np.int8)


def pattern(array: Array) -> Array:
    """The bits of each element, extended with zeros to 64."""
    mask = np.uint64((1 << element_of(array.dtype).bits) - 1)
    return np.asarray(native(array).astype(np.uint64) & mask)


def wrap(array: Array, element: Element) -> Array:
    array = np.asarray(array)
    if element.is_native:
        return array.astype(element.dtype, copy=False)
    return np.asarray(array.astype(np.uint8) & ((1 << element.bits) - 1)).view(element.dtype)


def _checked(function: Callable[..., Any]) -> Rule:
    def rule(step: Step, *operands: Array) -> Array:
        element = element_of(operands[0].dtype)
        result = wrap(function(*map(native, operands)), element)
        if element.kind != "bool" and step.noting:
            # Wrapping moves a result by a multiple of 2**bits, far more than f64 can be off by.
            estimate = function(*(operand.astype(np.float64) for operand in operands))
            step.take(SpecFreedom.WRAPPING, abs(estimate - native(result)) > 2.0 ** (element.bits - 1))
        return result

    return rule


def _total(function: Callable[..., Any]) -> Rule:
    def rule(step: Step, *operands: Array) -> Array:
        return wrap(function(*map(native, operands)), element_of(operands[0].dtype))

    return rule


def _negate(step: Step, x: Array) -> Array:
    """The spec negates an unsigned number as the signed one of the same bits."""
    element = element_of(x.dtype)
    step.take(SpecFreedom.WRAPPING, pattern(x) == 1 << (element.bits - 1))
    return wrap(np.negative(native(x)), element)


def _division(step: Step, lhs: Array, rhs: Array) -> tuple[Array, Array]:
    """Where the spec leaves them open, the quotient and remainder are XLA's."""
    element = element_of(lhs.dtype)
    a, b = native(lhs), native(rhs)
    by_zero = b == 0
    undefined = by_zero | ((a == element.limits[0]) & (b == -1))
    if np.count_nonzero(undefined):
        step.take(SpecFreedom.OPEN, undefined)
        b = np.where(undefined, np.ones_like(b), b)
    remainder = np.fmod(a, b)
    quotient = np.where(by_zero, ~np.zeros_like(a), (a - remainder) // b)
    return wrap(quotient, element), wrap(np.where(by_zero, a, remainder), element)


def _power(step: Step, base: Array, exponent: Array) -> Array:
    negative = native(exponent) < 0
    if not negative.any():
        result: Array = _checked(np.power)(step, base, exponent)
        return result
    step.take(SpecFreedom.OPEN, negative)
    a, b = native(base), native(exponent)
    powers = _power(step, base, np.where(negative, b & 1, b).astype(base.dtype))
    return np.where(negative & (a != 1) & (a != -1), np.zeros_like(base), powers)


def _logical_shift(function: Callable[..., Any]) -> Rule:
    def rule(step: Step, x: Array, amount: Array) -> Array:
        element, count = element_of(x.dtype), pattern(amount)
        return wrap(np.where(count < element.bits, function(pattern(x), count), np.uint64(0)), element)

    return rule


def _shift_right_arithmetic(step: Step, x: Array, amount: Array) -> Array:
    element = element_of(x.dtype)
    spare = 64 - element.bits
    signed = (pattern(x) << np.uint64(spare)).astype(np.int64) >> spare
    return wrap(signed >> np.minimum(pattern(amount), element.bits - 1).astype(np.int64), element)


def _count_leading_zeros(step: Step, x: Array) -> Array:
    element, smeared = element_of(x.dtype), pattern(x)
    for distance in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> np.uint64(distance)
    return _count(step, element.bits - np.bitwise_count(smeared), element)


def _count(step: Step, count: Array, element: Element) -> Array:
    if element.bits > element.limits[1]:
        step.take(SpecFreedom.WRAPPING, count > element.limits[1])
    return wrap(count, element)


RULES: dict[str, Rule] = {
    "abs": _checked(np.abs),
    "add": _checked(np.add),
    "and": _total(np.bitwise_and),
    "count_leading_zeros": _count_leading_zeros,
    "divide": lambda step, a, b: _division(step, a, b)[0],
    "maximum": _total(np.maximum),
    "minimum": _total(np.minimum),
    "multiply": _checked(np.multiply),
    "negate": _negate,
    "not": _total(np.invert),
    "or": _total(np.bitwise_or),
    "popcnt": lambda step, x: _count(step, np.bitwise_count(pattern(x)), element_of(x.dtype)),
    "power": _power,
    "remainder": lambda step, a, b: _division(step, a, b)[1],
    "shift_left": _logical_shift(np.left_shift),
    "shift_right_arithmetic": _shift_right_arithmetic,
    "shift_right_logical": _logical_shift(np.right_shift),
    "sign": _total(np.sign),
    "subtract": _checked(np.subtract),
    "xor": _total(np.bitwise_xor),
}
