"""Elementwise arithmetic on real floats.

f64 has more than twice the digits of f32, so a basic operation done in f64 and rounded again to a
narrower type is still correctly rounded.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.graph.attributes import integer
from xladiff.reference.precision import format_of, inspected, is_product, narrow, rounded, sum_error, widen
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array, element_of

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


def library(function: Function) -> Rule:
    def rule(step: Step, *operands: Array) -> Array:
        step.take(Liberty.APPROXIMATE)
        wide = [inspected(step, operand) for operand in operands]
        if element_of(operands[0].dtype).part.bits == 64:
            wide = [array.astype(np.result_type(array, np.longdouble)) for array in wide]
        result = narrow(function(*wide), step.op.result.type.element)
        inspected(step, result)
        return result

    return rule


def _basic(function: Function, is_exact: Function | None = None) -> Rule:
    """`is_exact` takes the operands and the result, and says where f64 lost nothing."""

    def rule(step: Step, *operands: Array) -> Array:
        wide = [inspected(step, operand) for operand in operands]
        result = function(*wide)
        if is_exact is not None:
            lost = ~is_exact(*wide, result)
            if np.count_nonzero(lost) and (lost & np.isfinite(wide).all(axis=0)).any():
                step.take(Liberty.ROUNDING)
        return rounded(step, result, element_of(operands[0].dtype))

    return rule


_multiply_f64 = _basic(np.multiply, is_product)
_multiply_narrow = _basic(np.multiply)


def _multiply(step: Step, a: Array, b: Array) -> Any:
    return (_multiply_f64 if a.itemsize == 8 else _multiply_narrow)(step, a, b)


def _maximum(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def _minimum(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def _round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _reduce_precision(step: Step, x: Array) -> Array:
    element, wide = element_of(x.dtype), inspected(step, x)
    digits = min(integer(step.op, "mantissa_bits") + 1, format_of(element).digits)
    fraction, exponent = np.frexp(wide)
    result = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
    exponent_bits = integer(step.op, "exponent_bits")
    if exponent_bits < element.finfo.nexp:
        bias = (1 << (exponent_bits - 1)) - 1
        result = np.where(np.abs(result) >= 2.0 ** (bias + 1), np.copysign(np.inf, wide), result)
        result = np.where(np.abs(result) < 2.0 ** (1 - bias), np.copysign(0.0, wide), result)
    if (np.isfinite(wide) & (result != wide)).any():
        step.take(Liberty.ROUNDING)
    return rounded(step, result, element)


def _is_finite(step: Step, x: Array) -> Any:
    if np.isnan(widen(x)).any():
        step.take(Liberty.NAN)
    return np.isfinite(widen(x))


RULES: dict[str, Rule] = {
    **{kind: library(function) for kind, function in LIBRARY.items()},
    "abs": _basic(np.abs),
    "add": _basic(np.add, lambda a, b, total: sum_error(a, b, total) == 0),
    "atan2": library(np.arctan2),
    "ceil": _basic(np.ceil),
    "divide": _basic(np.divide, lambda a, b, quotient: (b == 0) | is_product(quotient, b, a)),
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
    "sqrt": _basic(np.sqrt, lambda x, root: (x < 0) | is_product(root, root, x)),
    "subtract": _basic(np.subtract, lambda a, b, total: sum_error(a, -b, total) == 0),
}
