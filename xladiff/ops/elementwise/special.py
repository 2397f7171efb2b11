"""Special functions of f64 or long double arrays, much more accurate than the type being evaluated.

SciPy serves f64 arrays, which hold narrower types. Long double ones go to mpmath one element at a time,
except in the error functions and zeta, where that is too slow.
"""

from typing import Any

import numpy as np

from xladiff.base import Array, require
from xladiff.ops.elementwise.floats import Function
from xladiff.ops.precision import is_long_double

_MPMATH_BITS = 128
# Below this, a result may come of cancellation near a root, and f64 has too few digits left even for f32.
_NEAR_ROOT = 1e-4
_ROOT_OF_PI = np.sqrt(4 * np.arctan(np.longdouble(1)))
# Below the split, erf's series is used, and above it, erfc's continued fraction.
_ERF_SPLIT, _SERIES_TERMS, _FRACTION_TERMS = 1.25, 32, 180
# With this many terms, zeta's relative truncation error is under 2 ** -64 for all operands.
_ZETA_TERMS, _BERNOULLI_TERMS = 12, 12
_HIGHEST_FACTORIAL = 1000


def _scipy() -> Any:
    return require("scipy.special", "the reference's special functions")


def _mpmath() -> Any:
    return require("mpmath", "the reference's special functions")


def _refined(function: Function, rough: Array, x: Array, where: Array) -> Array:
    """SciPy's `rough` values, with the finite ones at `where` recomputed by `function(mpmath, x)`."""
    result = np.array(rough, x.dtype)
    where = where & np.isfinite(rough) & np.isfinite(x)
    if not where.any():
        return result
    mp = _mpmath()

    def value(number: Any) -> Any:
        top, bottom = number.as_integer_ratio()
        fraction, exponent = mp.frexp(mp.re(function(mp, mp.mpf(top) / bottom)))
        high = float(fraction)
        return np.ldexp(np.longdouble(high) + float(fraction - high), max(-20_000, min(exponent, 20_000)))

    numbers, places = np.unique(x[where], return_inverse=True)
    with mp.workprec(_MPMATH_BITS):
        result[where] = np.array(list(map(value, numbers)))[places]
    return result


def _unary(name: str, function: Function, has_roots: bool) -> Function:
    def compute(x: Array) -> Array:
        rough = np.asarray(getattr(_scipy(), name)(x.astype(np.float64)))
        return _refined(function, rough, x, is_long_double(x) | (has_roots & (np.abs(rough) < _NEAR_ROOT)))

    return compute


_gammaln = _unary("gammaln", lambda mp, x: mp.loggamma(x), has_roots=True)
digamma = _unary("psi", lambda mp, x: mp.digamma(x), has_roots=True)
bessel_i1e = _unary("i1e", lambda mp, x: mp.besseli(1, x) * mp.exp(-abs(x)), has_roots=False)


def lgamma(x: Array) -> Array:
    """log |gamma(x)|. SciPy overflows on subnormals, where it equals -log |x|."""
    is_tiny = np.abs(x) < 1e-300
    return np.where(np.isinf(x), np.inf, np.where(is_tiny, -np.log(np.abs(x)), _gammaln(x)))


def zeta(x: Array, q: Array) -> Array:
    """Hurwitz's zeta, the sum of (q + k) ** -x. SciPy's takes time in proportion to a negative q."""
    return _hurwitz(x, q, np.ones_like(x)).astype(x.dtype)


def polygamma(order: Array, x: Array) -> Array:
    """The derivative of digamma of that order, computed from Hurwitz's zeta."""
    is_natural = (order >= 0) & (order == np.floor(order))
    is_listed = is_natural & (order <= _HIGHEST_FACTORIAL)
    factorials = np.cumprod(np.arange(_HIGHEST_FACTORIAL + 1).clip(1), dtype=np.longdouble)
    # A larger factorial would overflow, so its root divides the base of each term.
    root = np.where(is_listed, 1, np.exp(_scipy().gammaln(order.astype(np.float64) + 1) / (order + 1)))
    size = factorials[np.where(is_listed, order, 0).astype(np.intp)] * _hurwitz(order + 1, x, root)
    found = np.where(is_natural, np.where(order % 2, size, -size), np.nan)
    found[order == 0] = digamma(np.broadcast_to(x, found.shape)[order == 0])
    return found.astype(x.dtype)


def _hurwitz(*operands: Array) -> Array:
    """The sum of ((q + k) / scale) ** -x, in long double."""
    x, q, scale = np.broadcast_arrays(*(np.asarray(operand, np.longdouble) for operand in operands))
    is_pole = (x == 1) | ((x > 1) & (q <= 0) & (q == np.floor(q)))
    found = np.where(is_pole, np.inf, np.nan).astype(np.longdouble)
    right = (x > 1) & (q > 0)
    found[right] = _euler_maclaurin(x[right], q[right], scale[right])
    left = (x > 1) & (x == np.floor(x)) & (q < 0) & (q != np.floor(q))
    x, q, scale = x[left], q[left], scale[left]
    # The negative terms are those from the one next to zero outwards, less those beyond q.
    above, below, beyond = (
        _euler_maclaurin(x, start, scale) for start in (q - np.floor(q), np.ceil(q) - q, 1 - q)
    )
    difference = np.where(q % 1 == 0.5, 0, above - below)
    found[left] = np.where(x % 2, difference + beyond, above + below - beyond)
    return found


def _euler_maclaurin(x: Array, q: Array, scale: Array) -> Array:
    end = q + _ZETA_TERMS
    last = (end / scale) ** -x
    total, factor = last * (end / (x - 1) + 0.5), last * x / end / 2
    for k in range(2, 2 * _BERNOULLI_TERMS + 1, 2):
        top, bottom = _mpmath().bernfrac(k)
        total += factor * int(top) / int(bottom)
        factor *= (x + k - 1) * (x + k) / (end * end * (k + 1) * (k + 2))
    total = np.where(last == 0, 0, total)
    for k in reversed(range(_ZETA_TERMS)):
        total += ((q + k) / scale) ** -x
    return total


def erf(x: Array) -> Array:
    return _error_functions(x)[0] if is_long_double(x) else np.asarray(_scipy().erf(x))


def erfc(x: Array) -> Array:
    return _error_functions(x)[1] if is_long_double(x) else np.asarray(_scipy().erfc(x))


def erf_inv(y: Array) -> Array:
    x = np.asarray(_scipy().erfinv(y.astype(np.float64)), y.dtype)
    if not is_long_double(y):
        return x
    # One Newton step, on erf or on erfc, whichever has all its digits there.
    size, (lower, upper) = np.abs(y), _error_functions(np.abs(x))
    excess = np.where(size < 0.5, lower - size, (1 - size) - upper)
    better = np.copysign(np.abs(x) - excess * _ROOT_OF_PI / 2 * np.exp(x * x), y)
    return np.where(np.isfinite(x), better, x)


def _error_functions(x: Array) -> tuple[Array, Array]:
    """erf(x) and erfc(x) in long double."""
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
    lower, upper = (
        np.where(is_direct, found, 1 - found).reshape(x.shape) for is_direct in (is_small, ~is_small)
    )
    return np.copysign(lower, x), np.where(x < 0, 1 + lower, upper)
