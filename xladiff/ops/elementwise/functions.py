"""Library functions, which need not be correctly rounded.

A `_size_of_` function takes the operands and the result, and gives the size that errors are relative to.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.base import Array
from xladiff.ir import Value
from xladiff.ops.elementwise import complexes, integers, special
from xladiff.ops.elementwise.floats import Function, library
from xladiff.ops.elementwise.templates import binary, by_element, small_numbers, unary
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import FLOAT, INEXACT, NUMBER
from xladiff.ops.precision import format_of, widen
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Rule, Step


def _real_or_complex(function: Function) -> Rule:
    return by_element(real=library(function), complex=complexes.function(function))


def _with_poles(function: Function, condition: Function | None = None) -> Rule:
    """As `library`, with the poles left open: libraries disagree on infinities and NaNs there."""
    plain = library(function, condition)

    def rule(step: Step, *operands: Array) -> Any:
        x = widen(operands[-1])
        is_finite = np.isfinite(list(map(widen, operands))).all(0)
        step.mark(SpecFreedom.OPEN, ~is_finite | ((x <= 0) & (x == np.floor(x))))
        return plain(step, *operands)

    return rule


def _size_of_lgamma(x: Array, y: Array) -> Array:
    """Below zero, every library computes lgamma as a difference of logarithms."""
    return np.asarray(np.abs(y) + (x < 0) * np.maximum(1, special.lgamma(np.abs(x).astype(np.float64) + 1)))


def _size_of_digamma(x: Array, y: Array) -> Array:
    """Near its roots, digamma is a difference of terms of about this size."""
    return np.asarray(np.maximum(np.abs(y), 1 + (x < 0) * np.log1p(np.abs(x))))


def _size_of_erfc(x: Array, y: Array) -> Array:
    """The tail of erfc is the exponential of a square, and magnifies the square's rounding."""
    return np.asarray(y * np.maximum(1, np.clip(x, 0, 100) ** 2 / 48))


def _size_of_erf_inv(x: Array, y: Array) -> Array:
    """The tail of erf_inv comes from 1 - x * x, whose rounding is like moving x by a fraction of an ULP."""
    return np.asarray(np.abs(y) + np.abs(x) * np.exp(np.where(np.isfinite(y), y * y, 0)) / 256)


def _size_of_zeta(x: Array, q: Array, y: Array) -> Array:
    """For a negative q, the terms of zeta may cancel. A power magnifies the rounding of its base."""
    nearest = np.abs(q - np.rint(q)) ** -x
    return np.asarray(np.maximum(np.abs(y), np.where(q < 0, nearest, 0)) * np.maximum(1, x / 16))


def _size_of_polygamma(n: Array, x: Array, y: Array) -> Array:
    """The factorial in polygamma is computed as the exponential of an lgamma."""
    logarithm = special.lgamma(n.astype(np.float64) + 1)
    higher = np.maximum(np.abs(y), np.where(x < 0, np.exp(logarithm) * np.abs(x - np.rint(x)) ** (-n - 1), 0))
    return np.where(n == 0, _size_of_digamma(x, y), higher * np.maximum(1, logarithm / 4))


def _cbrt(x: Array) -> Any:
    return x ** (x.real.dtype.type(1) / 3) if x.dtype.kind == "c" else np.cbrt(x)


def _real_logistic(step: Step, x: Array) -> Array:
    """The spec defines it by this formula, which gives zero where its exponential overflows."""
    y: Array = library(lambda x: 1 / (1 + np.exp(-x)))(step, x)
    if step.model is not None:
        step.allow(np.where(widen(y) * format_of(step.op.result.type.element).greatest < 1, y, 0))
    return y


_log_plus_one = by_element(real=library(np.log1p), complex=complexes.function(complexes.log_plus_one))
_logistic = by_element(
    real=_real_logistic,
    complex=complexes.function(complexes.logistic, lambda z, y: np.abs(y) * np.maximum(1, np.abs(y))),
)
_atan2 = by_element(real=library(np.arctan2), complex=complexes.atan2)
# For a scalar exponent of one half, `np.power` takes a square root, which differs at -inf and at -0.
_power = by_element(integer=integers.power, real=library(np.float_power), complex=complexes.power)
_polygamma = _with_poles(special.polygamma, _size_of_polygamma)
_zeta = _with_poles(special.zeta, _size_of_zeta)


def _sample_pair(s: Sampler, kind: str, x: Value) -> Value:
    return s.emit(kind, [x, partner(s, x)])


def _sample_power(s: Sampler, kind: str, x: Value) -> Value:
    if not x.type.element.is_inexact:
        is_base = s.rng.chance(0.8)
        return s.emit(kind, [x, small_numbers(s, x, 0, 3)] if is_base else [small_numbers(s, x, -2, 2), x])
    if s.rng.chance(0.4):
        return s.emit(kind, [x, s.filled(s.rng.choice((2, 3, -1, 0.5, -0.5, 1.5, -2)), x)])
    return _sample_pair(s, kind, x)


def _of_order(*orders: float) -> Callable[[Sampler, str, Value], Value]:
    """Make the sampler of a function whose first operand is its order."""
    return lambda s, kind, x: s.emit(kind, [s.filled(s.rng.choice(orders), x), x])


# In a narrow type, a function is computed in f32 and rounded, unless it is composed of a few narrow ops.
_COMPOSED = 2.5
_ONE_ROUNDING = 1  # as that of the root in 1 / sqrt(x), which moves the quotient by up to one ULP

OPS = [
    unary("cbrt", INEXACT, _real_or_complex(_cbrt), ulps=4),
    unary("cosine", INEXACT, _real_or_complex(np.cos), ulps=4),
    unary("exp2", INEXACT, _real_or_complex(np.exp2), ulps=4),
    unary("exponential", INEXACT, _real_or_complex(np.exp), ulps=4),
    unary("log", INEXACT, _real_or_complex(np.log), ulps=4),
    unary("log2", INEXACT, _real_or_complex(np.log2), ulps=4),
    unary("rsqrt", INEXACT, _real_or_complex(lambda x: 1 / np.sqrt(x)), ulps=4, narrow_ulps=_ONE_ROUNDING),
    unary("sine", INEXACT, _real_or_complex(np.sin), ulps=4),
    unary("exponential_minus_one", INEXACT, _real_or_complex(np.expm1), ulps=8, narrow_ulps=_COMPOSED),
    unary("log_plus_one", INEXACT, _log_plus_one, ulps=8),
    unary("logistic", INEXACT, _logistic, ulps=8, narrow_ulps=_COMPOSED),
    unary("tan", INEXACT, _real_or_complex(np.tan), ulps=8),
    unary("tanh", INEXACT, _real_or_complex(np.tanh), ulps=8),
    binary("atan2", INEXACT, _atan2, sample=_sample_pair, ulps=8),
    binary("power", NUMBER, _power, sample=_sample_power, ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.acos", INEXACT, _real_or_complex(np.arccos), ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.acosh", INEXACT, _real_or_complex(np.arccosh), ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.asin", INEXACT, _real_or_complex(np.arcsin), ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.asinh", INEXACT, _real_or_complex(np.arcsinh), ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.atan", INEXACT, _real_or_complex(np.arctan), ulps=8),
    unary("chlo.atanh", INEXACT, _real_or_complex(np.arctanh), ulps=8, narrow_ulps=_COMPOSED),
    unary("chlo.cosh", INEXACT, _real_or_complex(np.cosh), ulps=8),
    unary("chlo.sinh", INEXACT, _real_or_complex(np.sinh), ulps=8),
    unary("chlo.tan", INEXACT, _real_or_complex(np.tan), ulps=8),
    unary("chlo.erf", FLOAT, library(special.erf), ulps=8),
    unary("chlo.bessel_i1e", FLOAT, by_element(real=library(special.bessel_i1e)), ulps=64),
    unary("chlo.digamma", FLOAT, _with_poles(special.digamma, _size_of_digamma), ulps=64),
    unary("chlo.erf_inv", FLOAT, library(special.erf_inv, _size_of_erf_inv), ulps=64),
    unary("chlo.erfc", FLOAT, library(special.erfc, _size_of_erfc), ulps=64),
    unary("chlo.lgamma", FLOAT, library(special.lgamma, _size_of_lgamma), ulps=64),
    binary("chlo.polygamma", FLOAT, _polygamma, sample=_of_order(1, 2, 3), ulps=64),
    binary("chlo.zeta", FLOAT, _zeta, sample=_of_order(1.5, 2, 3), ulps=64),
]
