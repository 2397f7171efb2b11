"""The rules of arithmetic on real floats.

f64 has more than twice the digits of f32, so a basic operation done in f64 and rounded again to a narrower
type is still correctly rounded.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from xladiff.base import Array
from xladiff.ir import ResultAccuracy
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import (
    at_least_single,
    format_of,
    is_flushable,
    is_product,
    narrow,
    spacing,
    sum_error,
    to_odd,
    units,
    widen,
)
from xladiff.ops.registry import definition
from xladiff.ops.step import Rule, Step

# Division and the square root are not correctly rounded on every device, nor is a product with a reciprocal.
_DIVISION_ULPS = 2
# The least error that a complex function is allowed, in ULPs of its result's larger part.
_COMPLEX_ULPS = 8

Function = Callable[..., Any]


def library(function: Function, condition: Function | None = None) -> Rule:
    """Make the rule of a function that need not be correctly rounded.

    `condition` takes the operands and the result, and returns the size that errors are relative to.
    """

    def rule(step: Step, *operands: Array) -> Array:
        step.mark(SpecFreedom.APPROXIMATE)
        wide = [step.read(operand, extended=True) for operand in operands]
        result = np.asarray(function(*wide))
        if step.model is not None:
            step.allow(library_limit(step, result if condition is None else condition(*wide, result)))
        rounded = step.finish(result)
        if 0 in step.masks:
            step.masks[0] = np.asarray(step.masks[0] & ~SpecFreedom.ROUNDING.bit)
        return rounded

    return rule


def library_limit(step: Step, size: Array) -> Array:
    """How far the step's library function may be off, where its errors are relative to `size`."""
    found, element = definition(step.op), step.op.results[0].type.element
    if (asked := ResultAccuracy.of(step.op)) is not None:
        relative = np.maximum(asked.rtol * np.abs(size), asked.ulps * spacing(size, element))
        return np.asarray(np.maximum(asked.atol, relative))
    ulps = found.ulps
    if any(value.type.element.kind == "complex" for value in step.op.operands):
        ulps = max(2 * ulps, _COMPLEX_ULPS)
    limit: Array = (ulps - 0.5) * spacing(size, at_least_single(element))
    return limit + found.narrow_ulps * spacing(size, element) if element.bits < 32 else limit


def basic(function: Function, is_exact: Function | None = None) -> Rule:
    """Make the rule of a correctly rounded op. `is_exact(*operands, result)` says where f64 lost nothing."""

    def rule(step: Step, *operands: Array) -> Array:
        wide = [step.read(operand) for operand in operands]
        result = function(*wide)
        if is_exact is not None and step.track_freedoms:
            lost = ~is_exact(*wide, result)
            if np.count_nonzero(lost):
                step.mark(SpecFreedom.ROUNDING, lost & np.isfinite(wide).all(axis=0))
        return step.finish(result, step.op.results[0].type.element.part)

    return rule


def divide(step: Step, a: Array, b: Array) -> Array:
    """The quotient may be a few ULPs off, unless the divisor is a power of two."""
    quotient: Array = basic(np.divide, lambda a, b, ratio: (b == 0) | is_product(ratio, b, a))(step, a, b)
    if step.model is not None:
        divisor, element = np.abs(widen(b)), step.op.result.type.element
        # The reciprocal of a divisor near the top of the range is a subnormal, with few digits or none.
        coarseness = divisor * format_of(element).least_normal
        ulps = np.where((units(divisor) != divisor) & (quotient != 0), np.fmax(_DIVISION_ULPS, coarseness), 0)
        is_flushed = (coarseness > 1) & (step.model.flushes and is_flushable(element))
        limit = ulps * spacing(quotient, element)
        step.allow(np.where(is_flushed & np.isfinite(quotient), np.abs(quotient), limit))
    return quotient


def sqrt(step: Step, x: Array) -> Any:
    if ResultAccuracy.of(step.op) is not None:
        return library(np.sqrt)(step, x)
    root: Array = basic(np.sqrt, lambda x, root: (x < 0) | is_product(root, root, x))(step, x)
    if step.model is not None:
        single = at_least_single(step.op.result.type.element)
        step.allow(_DIVISION_ULPS * spacing(root, single) * (widen(narrow(root, single)) != root))
    return root


_multiply_f64 = basic(np.multiply, is_product)
_multiply_narrow = basic(np.multiply)


def multiply(step: Step, a: Array, b: Array) -> Any:
    return (_multiply_f64 if a.itemsize == 8 else _multiply_narrow)(step, a, b)


def _extreme(function: np.ufunc, prefers_negative: bool) -> Rule:
    """Make the rule of `maximum` or `minimum`. NumPy's own do not order -0 below +0."""

    def choose(a: Array, b: Array) -> Array:
        chosen = np.asarray(function(a, b))
        if chosen.all() or not (a == b).any():
            return chosen
        return np.where(a == b, np.where(np.signbit(a) == prefers_negative, a, b), chosen)

    return basic(choose)


def round_away(x: Array) -> Array:
    """Round to the nearest whole number, with ties away from zero."""
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def next_after(step: Step, x: Array, towards: Array) -> Array:
    element = step.op.result.type.element
    start, end = (narrow(step.read(operand), element) for operand in (x, towards))
    return step.finish(widen(np.asarray(np.nextafter(start, end))))


def fma(step: Step, a: Array, b: Array, c: Array) -> Array:
    a, b, c = map(step.read, (a, b, c))
    total = np.array(a * b + c)
    if not step.is_double:
        return step.finish(to_odd(total, sum_error(a * b, c, total)))
    finite = np.isfinite([a, b, c]).all(axis=0)
    total = np.array(a.astype(np.longdouble) * b + c)
    needs_fractions = (
        finite & (a != 0) & (b != 0) & ~(is_product(a, b, a * b) & (sum_error(a * b, c, a * b + c) == 0))
    )
    total[needs_fractions] = [
        _fused(*numbers)
        for numbers in zip(a[needs_fractions], b[needs_fractions], c[needs_fractions], strict=True)
    ]
    return step.finish(total)


def _fused(*numbers: Any) -> Any:
    """a * b + c in long double, rounded to odd, so that a second rounding gives the correct result."""
    a, b, c = (Fraction(*number.as_integer_ratio()) for number in numbers)
    exact = a * b + c
    dropped = max(0, abs(exact.numerator).bit_length() - 62)
    kept = exact.numerator >> dropped
    kept |= kept << dropped != exact.numerator
    return np.ldexp(np.longdouble(np.int64(kept)), dropped + 1 - exact.denominator.bit_length())


add = basic(np.add, lambda a, b, total: sum_error(a, b, total) == 0)
subtract = basic(np.subtract, lambda a, b, total: sum_error(a, -b, total) == 0)
negate = basic(np.negative)
maximum = _extreme(np.maximum, prefers_negative=False)
minimum = _extreme(np.minimum, prefers_negative=True)
