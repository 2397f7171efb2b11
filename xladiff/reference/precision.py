"""Moving floats to a wide type and back with one rounding, and telling whether anything was lost."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from xladiff.reference.step import Liberty, Step
from xladiff.values.types import Array, Element, bits_of, element_of


@dataclass(frozen=True)
class Format:
    digits: int  # of the significand, with the hidden one
    least_normal: float
    greatest: float


@functools.cache
def format_of(element: Element) -> Format:
    info = element.finfo
    return Format(int(info.nmant) + 1, float(info.smallest_normal), float(info.max))


def widen(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def join(real: Array, imaginary: Array) -> Array:
    result = np.empty(np.shape(real), f"c{2 * real.itemsize}")
    result.real, result.imag = real, imaginary
    return result


def narrow(wide: Array, element: Element) -> Array:
    """Round once, to nearest."""
    if element.is_native:
        return np.asarray(wide).astype(element.dtype)
    # ml_dtypes converts by way of f32, which would round twice.
    single = np.asarray(wide).astype(np.float32)
    return to_odd(single, wide - single).astype(element.dtype)


def to_odd(rounded: Array, error: Array) -> Array:
    """Of the two neighbours of `rounded + error`, the odd one, which cannot be mistaken for a tie."""
    rounded = np.asarray(rounded)
    lost = np.abs(error) > 0
    if not lost.any():
        return rounded
    onward = np.nextafter(rounded, np.copysign(np.inf, error).astype(rounded.dtype))
    return np.where(lost & (bits_of(rounded) % 2 == 0), onward, rounded)


def rounded(step: Step, wide: Array, element: Element) -> Array:
    """Narrow a result, taking the liberties that its value calls for."""
    result = narrow(wide, element)
    back = widen(result)
    if np.count_nonzero(back != wide) and ((back != wide) & (wide == wide)).any():
        step.take(Liberty.ROUNDING)
    _note(step, back, element, zeros=True)
    return result


def inspected(step: Step, operand: Array, *, zeros: bool = True) -> Array:
    """Widen an operand, taking the liberties that its value calls for."""
    wide = widen(operand)
    _note(step, wide, element_of(operand.dtype), zeros=zeros)
    return wide


def _note(step: Step, wide: Array, element: Element, *, zeros: bool) -> None:
    if element.kind == "complex":
        wide = np.stack([wide.real, wide.imag])
    ordinary = np.abs(wide) >= format_of(element).least_normal
    if np.count_nonzero(ordinary) == wide.size:
        return
    rest = wide[~ordinary]
    if not np.count_nonzero(bits_of(rest)):
        return
    if np.isnan(rest).any():
        step.take(Liberty.NAN)
    if (np.abs(rest) > 0).any():
        step.take(Liberty.SUBNORMAL)
    if zeros and np.signbit(rest[rest == 0]).any():
        step.take(Liberty.SIGNED_ZERO)


def sum_error(a: Array, b: Array, total: Array) -> Array:
    """What `total = a + b` lost in f64 (Knuth's two-sum)."""
    from_b = total - a
    error: Array = (a - (total - from_b)) + (b - from_b)
    return error


def is_product(a: Array, b: Array, product: Array) -> Array:
    """Where finite `a * b` is exactly `product` (on significands, to avoid overflow)."""
    (a, a_exponent), (b, b_exponent) = np.frexp(a), np.frexp(b)
    exact: Array = (product_error(a, b) == 0) & (np.ldexp(product, -a_exponent - b_exponent) == a * b)
    return exact


def product_error(a: Array, b: Array) -> Array:
    """What `a * b` loses in f64 (Dekker's product)."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    error: Array = a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low
    return error


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def lowest_bits(wide: Array) -> Array:
    """For each finite f64 other than zero, the greatest power of two that divides it."""
    fraction, exponent = np.frexp(wide)
    significand = np.ldexp(fraction, 53).astype(np.int64)
    lowest: Array = np.ldexp((significand & -significand).astype(np.float64), exponent - 53)
    return lowest


def quantum(wide: Array) -> float:
    """The greatest power of two that divides every element. Zeros alone have an infinite one."""
    if wide.dtype.kind == "c":
        return min(quantum(wide.real), quantum(wide.imag))
    return float(lowest_bits(wide[(wide != 0) & np.isfinite(wide)]).min(initial=math.inf))
