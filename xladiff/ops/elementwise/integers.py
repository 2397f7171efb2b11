"""The rules of arithmetic on integers and booleans."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.base import Array, element_of
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.integer_types import bit_pattern, native, wrap
from xladiff.ops.step import Rule, Step


def wrapping(function: Callable[..., Any]) -> Rule:
    """Make the rule of a function that may overflow."""

    def rule(step: Step, *operands: Array) -> Array:
        element = element_of(operands[0].dtype)
        result = wrap(function(*map(native, operands)), element)
        if element.kind != "bool" and step.track_freedoms:
            # Wrapping moves a result by a multiple of 2**bits, far more than f64 can be off by.
            estimate = function(*(operand.astype(np.float64) for operand in operands))
            step.mark(SpecFreedom.WRAPPING, abs(estimate - native(result)) > 2.0 ** (element.bits - 1))
        return result

    return rule


def exact(function: Callable[..., Any]) -> Rule:
    """Make the rule of a function that cannot overflow."""

    def rule(step: Step, *operands: Array) -> Array:
        return wrap(function(*map(native, operands)), element_of(operands[0].dtype))

    return rule


def negate(step: Step, x: Array) -> Array:
    """The spec negates an unsigned number as the signed one of the same bits."""
    element = element_of(x.dtype)
    step.mark(SpecFreedom.WRAPPING, bit_pattern(x) == 1 << (element.bits - 1))
    return wrap(np.negative(native(x)), element)


def division(step: Step, lhs: Array, rhs: Array) -> tuple[Array, Array]:
    """The quotient and the remainder. Where the spec leaves them open, they follow XLA."""
    element = element_of(lhs.dtype)
    a, b = native(lhs), native(rhs)
    by_zero = b == 0
    undefined = by_zero | ((a == element.limits[0]) & (b == -1))
    if np.count_nonzero(undefined):
        step.mark(SpecFreedom.OPEN, undefined)
        b = np.where(undefined, np.ones_like(b), b)
    remainder = np.fmod(a, b)
    quotient = np.where(by_zero, ~np.zeros_like(a), (a - remainder) // b)
    return wrap(quotient, element), wrap(np.where(by_zero, a, remainder), element)


def power(step: Step, base: Array, exponent: Array) -> Array:
    """The spec leaves a negative exponent open. As in XLA, it gives 0 unless the base is 1 or -1."""
    negative = native(exponent) < 0
    if not negative.any():
        # XLA and jax read only six bits of an exponent, since any larger power overflows.
        overflows = (native(exponent) >= 64) & (np.abs(base.astype(np.float64)) > 1)
        step.mark(SpecFreedom.OPEN, overflows)
        result: Array = wrapping(np.power)(step, base, exponent)
        return result
    step.mark(SpecFreedom.OPEN, negative)
    a, b = native(base), native(exponent)
    powers = power(step, base, np.where(negative, b & 1, b).astype(base.dtype))
    return np.where(negative & (a != 1) & (a != -1), np.zeros_like(base), powers)


def multiply_high(step: Step, a: Array, b: Array) -> Array:
    """The upper half of the product at twice the width."""
    element = step.op.result.type.element
    wide: type = np.int64 if element.kind == "int" else np.uint64
    if element.bits == 64:
        wide = object  # Python's integers hold the product
    high = (native(a).astype(wide) * native(b).astype(wide)) >> element.bits
    return wrap(np.asarray(high, native(a).dtype), element)
