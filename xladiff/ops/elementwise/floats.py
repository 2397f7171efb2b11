"""Elementwise arithmetic on real floats.

f64 has more than twice the digits of f32, so a basic operation done in f64 and rounded again to a
narrower type is still correctly rounded.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.attributes import integer
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import (
    at_least_single,
    format_of,
    is_product,
    narrow,
    spacing,
    sum_error,
    units,
    widen,
)
from xladiff.ops.step import Rule, Step
from xladiff.ops.traits import TRAITS

# Division and the square root are not correctly rounded on every device, nor is a product with a reciprocal.
_DIVISION_ULPS = 2
# A narrow type's function is computed in f32 and rounded. Some are built of a few narrow ops.
_NARROW_ULPS = dict.fromkeys(("chlo.asinh", "chlo.atanh", "exponential_minus_one", "logistic", "power"), 2.5)
# For a complex function that has no limit of its own, of the larger part.
_COMPLEX_ULPS = 8

Function = Callable[..., Any]

LIBRARY: dict[str, Function] = {
    "cbrt": lambda x: x ** (x.real.dtype.type(1) / 3) if x.dtype.kind == "c" else np.cbrt(x),
    "cosine": np.cos,
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": np.log1p,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "power": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sine": np.sin,
    "tan": np.tan,
    "tanh": np.tanh,
}


def library(function: Function, condition: Function | None = None) -> Rule:
    """`condition` takes the operands and the result, and gives the size that errors are relative to."""

    def rule(step: Step, *operands: Array) -> Array:
        step.take(SpecFreedom.APPROXIMATE)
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
    kind, element = step.op.kind, step.op.results[0].type.element
    ulps = TRAITS[kind].ulps
    if any(value.type.element.kind == "complex" for value in step.op.operands):
        ulps = max(2 * ulps, _COMPLEX_ULPS)
    limit: Array = (ulps - 0.5) * spacing(size, at_least_single(element))
    return limit + _NARROW_ULPS.get(kind, 0.5) * spacing(size, element) if element.bits < 32 else limit


def _basic(function: Function, is_exact: Function | None = None) -> Rule:
    """`is_exact` takes the operands and the result, and says where f64 lost nothing."""

    def rule(step: Step, *operands: Array) -> Array:
        wide = [step.read(operand) for operand in operands]
        result = function(*wide)
        if is_exact is not None and step.noting:
            lost = ~is_exact(*wide, result)
            if np.count_nonzero(lost):
                step.take(SpecFreedom.ROUNDING, lost & np.isfinite(wide).all(axis=0))
        return step.finish(result, step.op.results[0].type.element.part)

    return rule


def _divide(step: Step, a: Array, b: Array) -> Array:
    quotient: Array = _basic(np.divide, lambda a, b, ratio: (b == 0) | is_product(ratio, b, a))(step, a, b)
    if step.model is not None:
        divisor, element = np.abs(widen(b)), step.op.result.type.element
        # The reciprocal of a divisor near the top of the range is a subnormal.
        is_huge = divisor * format_of(element).least_normal > 1
        limit = _DIVISION_ULPS * spacing(quotient, element) * ((units(divisor) != divisor) & (quotient != 0))
        step.allow(np.where(is_huge & np.isfinite(quotient), np.abs(quotient), limit))
    return quotient


def _sqrt(step: Step, x: Array) -> Array:
    root: Array = _basic(np.sqrt, lambda x, root: (x < 0) | is_product(root, root, x))(step, x)
    if step.model is not None:
        single = at_least_single(step.op.result.type.element)
        step.allow(_DIVISION_ULPS * spacing(root, single) * (widen(narrow(root, single)) != root))
    return root


_multiply_f64 = _basic(np.multiply, is_product)
_multiply_narrow = _basic(np.multiply)


def _multiply(step: Step, a: Array, b: Array) -> Any:
    return (_multiply_f64 if a.itemsize == 8 else _multiply_narrow)(step, a, b)


def _may_be_two_zeros(a: Array, b: Array, chosen: Array) -> bool:
    return not chosen.all() and bool((a == b).any())


def _maximum(a: Array, b: Array) -> Array:
    larger = np.asarray(np.maximum(a, b))
    return (
        np.where(a == b, np.where(np.signbit(a), b, a), larger) if _may_be_two_zeros(a, b, larger) else larger
    )


def _minimum(a: Array, b: Array) -> Array:
    smaller = np.asarray(np.minimum(a, b))
    return (
        np.where(a == b, np.where(np.signbit(a), a, b), smaller)
        if _may_be_two_zeros(a, b, smaller)
        else smaller
    )


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _reduce_precision(step: Step, x: Array) -> Array:
    element, wide = step.op.result.type.element, step.read(x)
    digits = min(integer(step.op, "mantissa_bits") + 1, format_of(element).digits)
    # It drops the last bits of the mantissa as it is stored, so a subnormal keeps fewer digits.
    exponent = np.frexp(np.maximum(np.abs(wide), format_of(element).least_normal))[1]
    fraction = np.ldexp(wide, -exponent)
    result = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
    exponent_bits = integer(step.op, "exponent_bits")
    if exponent_bits < element.finfo.nexp:
        bias = (1 << (exponent_bits - 1)) - 1
        result = np.where(np.abs(result) >= 2.0 ** (bias + 1), np.copysign(np.inf, wide), result)
        result = np.where(np.abs(result) < 2.0 ** (1 - bias), np.copysign(0.0, wide), result)
    elif element.bits < 16:
        # XLA computes these in a wider type, where a subnormal keeps more digits. The spec reads both ways.
        step.take(SpecFreedom.OPEN, (np.abs(wide) < format_of(element).least_normal) & (wide != 0))
    step.take(SpecFreedom.ROUNDING, np.isfinite(wide) & (result != wide))
    if digits == 1:
        step.take(SpecFreedom.OPEN, np.isnan(wide) | (np.abs(fraction) == 0.75))  # a tie has no even side
        result = np.where(np.isnan(wide), np.inf, result)  # no bit is left to tell a NaN by
    return step.finish(result)


def _is_finite(step: Step, x: Array) -> Any:
    step.take(SpecFreedom.NAN, np.isnan(widen(x)))
    return np.isfinite(widen(x))


RULES: dict[str, Rule] = {
    **{kind: library(function) for kind, function in LIBRARY.items()},
    "abs": _basic(np.abs),
    "add": _basic(np.add, lambda a, b, total: sum_error(a, b, total) == 0),
    "atan2": library(np.arctan2),
    "ceil": _basic(np.ceil),
    "divide": _divide,
    "floor": _basic(np.floor),
    "imag": lambda step, x: np.zeros_like(x),
    "is_finite": _is_finite,
    "maximum": _basic(_maximum),
    "minimum": _basic(_minimum),
    "multiply": _multiply,
    "negate": _basic(np.negative),
    "real": lambda step, x: x,
    "reduce_precision": _reduce_precision,
    "remainder": _basic(np.fmod),
    "round_nearest_afz": _basic(_round_away),
    "round_nearest_even": _basic(np.rint),
    "sign": _basic(lambda x: np.copysign(np.sign(x), x)),
    "sqrt": _sqrt,
    "subtract": _basic(np.subtract, lambda a, b, total: sum_error(a, -b, total) == 0),
}
