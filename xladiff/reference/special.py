"""Special functions of f64 or long double arrays, a good many bits better than the type that they stand for.

SciPy serves f64 arrays, which hold narrower types. Long double ones go to mpmath one element at a time,
but for the error functions, which models apply to whole layers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from xladiff.errors import require
from xladiff.values.types import Array

Function = Callable[..., Any]

_MPMATH_BITS = 128
# Below this, a result may come of cancellation near a root, and f64 has too few digits left even for f32.
_NEAR_ROOT = 1e-4
_ROOT_OF_PI = np.sqrt(4 * np.arctan(np.longdouble(1)))
# The series of erf serves below it, and the continued fraction of erfc above.
_ERF_SPLIT, _SERIES_TERMS, _FRACTION_TERMS = 1.25, 32, 180
# Past these orders mpmath takes seconds for an element.
_HIGHEST_ORDER, _LOWEST_SHIFT = 1000, -1000


def _scipy() -> Any:
    return require("scipy.special", "the reference's special functions")


def _is_long(x: Array) -> bool:
    return x.dtype.char == "g"


def _refined(function: Function, rough: Array, operands: tuple[Array, ...], where: Array) -> Array:
    """`function` takes mpmath and its numbers. SciPy's value stands at poles and infinities."""
    result = np.array(rough, np.result_type(*operands))
    where = where & np.isfinite(rough) & np.isfinite(operands).all(axis=0)
    if not where.any():
        return result
    mp = require("mpmath", "the reference's special functions")

    def value(*numbers: Any) -> Any:
        ratios = (number.as_integer_ratio() for number in numbers)
        fraction, exponent = mp.frexp(mp.re(function(mp, *(mp.mpf(top) / bottom for top, bottom in ratios))))
        high = float(fraction)
        return np.ldexp(np.longdouble(high) + float(fraction - high), max(-20_000, min(exponent, 20_000)))

    rows = list(zip(*(each[where] for each in operands), strict=True))
    with mp.workprec(_MPMATH_BITS):
        values = {row: value(*row) for row in set(rows)}
    result[where] = [values[row] for row in rows]
    return result


def _unary(name: str, function: Function, has_roots: bool) -> Function:
    def compute(x: Array) -> Array:
        rough = np.asarray(getattr(_scipy(), name)(x.astype(np.float64)))
        return _refined(function, rough, (x,), _is_long(x) | (has_roots & (np.abs(rough) < _NEAR_ROOT)))

    return compute


_gammaln = _unary("gammaln", lambda mp, x: mp.loggamma(x), has_roots=True)
_psi = _unary("psi", lambda mp, x: mp.digamma(x), has_roots=True)
bessel_i1e = _unary("i1e", lambda mp, x: mp.besseli(1, x) * mp.exp(-abs(x)), has_roots=False)


def lgamma(x: Array) -> Array:
    """SciPy overflows for subnormals, where it is the logarithm."""
    is_tiny = np.abs(x) < 1e-300
    return np.where(np.isinf(x), np.inf, np.where(is_tiny, -np.log(np.abs(x)), _gammaln(x)))


def digamma(x: Array) -> Array:
    return _psi(x)


def zeta(x: Array, q: Array) -> Array:
    """Hurwitz's, the sum of (q + k) ** -x."""
    rough = np.asarray(_scipy().zeta(x.astype(np.float64), q.astype(np.float64)))
    is_affordable = (x < _HIGHEST_ORDER) & (q > _LOWEST_SHIFT)
    return _refined(_hurwitz, rough, (x, q), is_affordable & (_is_long(x) | (q < 0) | (q > 1e7)))


def _hurwitz(mp: Any, x: Any, q: Any) -> Any:
    """By Euler and Maclaurin. mpmath's own has an absolute tolerance, and loses small results."""
    count = max(0, int(mp.ceil(x + 30 - q)))
    end = q + count
    total, factor = end / (x - 1) + 0.5, x / end
    for k in range(2, 42, 2):
        total += mp.bernoulli(k) / mp.factorial(k) * factor
        factor *= (x + k - 1) * (x + k) / end**2
    return mp.fsum((q + k) ** -x for k in range(count)) + total * end**-x


def polygamma(order: Array, x: Array) -> Array:
    is_natural = (order >= 0) & (order == np.floor(order))
    n = np.where(is_natural & (order <= _HIGHEST_ORDER), order, 0).astype(np.intp)
    factorials = np.cumprod(np.arange(_HIGHEST_ORDER + 1).clip(1), dtype=np.longdouble)
    higher = np.where(n % 2, 1, -1) * factorials[n] * zeta(np.asarray(order + 1), x)
    return np.where(is_natural, np.where(order == 0, digamma(x), higher), np.nan).astype(x.dtype)


def erf(x: Array) -> Array:
    return _error_functions(x)[0] if _is_long(x) else np.asarray(_scipy().erf(x))


def erfc(x: Array) -> Array:
    return _error_functions(x)[1] if _is_long(x) else np.asarray(_scipy().erfc(x))


def erf_inv(y: Array) -> Array:
    x = np.asarray(_scipy().erfinv(y.astype(np.float64)), y.dtype)
    if not _is_long(y):
        return x
    # One step of Newton's, on the function that has all its digits there.
    size, (lower, upper) = np.abs(y), _error_functions(np.abs(x))
    excess = np.where(size < 0.5, lower - size, (1 - size) - upper)
    better = np.copysign(np.abs(x) - excess * _ROOT_OF_PI / 2 * np.exp(x * x), y)
    return np.where(np.isfinite(x), better, x)


def _error_functions(x: Array) -> tuple[Array, Array]:
    size = np.minimum(np.abs(x), 100).reshape(-1)
    is_small = size < _ERF_SPLIT
    near, far = size[is_small], size[~is_small]
    series, fraction = np.ones_like(near), far.copy()
    for k in range(_SERIES_TERMS, 0, -1):
        series = 1 + series * near * near / (k + 0.5)
    for k in range(_FRACTION_TERMS, 0, -1):
        fraction = far + k / 2 / fraction
    # The square of a short leading part is exact, and the exponential would magnify its rounding.
    lead = size.astype(np.float32).astype(x.dtype)
    found = np.exp(-lead * lead) * np.exp((lead - size) * (lead + size)) / _ROOT_OF_PI
    found[is_small] *= 2 * near * series
    found[~is_small] /= fraction
    lower, upper = (np.where(each, found, 1 - found).reshape(x.shape) for each in (is_small, ~is_small))
    return np.copysign(lower, x), np.where(x < 0, 1 + lower, upper)
