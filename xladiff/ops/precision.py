"""Moving floats to a wide type and back with one rounding, and telling whether anything was lost."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Element, bits_of, element_named, element_of

_BF16 = element_named("bf16").dtype
_EXPONENT_BITS = np.uint64(0x7FF << 52)


@dataclass(frozen=True)
class FloatFormat:
    digits: int  # of the significand, with the hidden one
    least_normal: float
    greatest: float

    @property
    def roundoff(self) -> float:
        """The largest relative error of a rounding."""
        return 2.0**-self.digits


@functools.cache
def format_of(element: Element) -> FloatFormat:
    info = element.finfo
    return FloatFormat(int(info.nmant) + 1, float(info.smallest_normal), float(info.max))


def is_long_double(array: Array) -> bool:
    """Whether the array is in long double. A dtype's letter does not tell, since ml_dtypes reuses letters."""
    return array.dtype.type in (np.longdouble, np.clongdouble)


def widen(array: Array) -> Array:
    """The array in f64 or complex128. Long double stays as it is."""
    if is_long_double(array):
        return array
    if array.size > 1 << 16 and array.dtype == _BF16:
        # NumPy's own casts let other threads run meanwhile, and those of ml_dtypes do not.
        array = np.left_shift(array.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def extended(array: Array) -> Array:
    """The array in long double, which on x86 has 11 more digits than f64."""
    return widen(array).astype(np.clongdouble if array.dtype.kind == "c" else np.longdouble, copy=False)


def in_common_dtype(arrays: Sequence[Array]) -> Sequence[Array]:
    """Arrays of one element type in one dtype, where a precise evaluation has widened only some of them."""
    if all(array.dtype == arrays[0].dtype for array in arrays):
        return arrays
    wide = [widen(array) for array in arrays]
    return [array.astype(np.result_type(*wide), copy=False) for array in wide]


def make_complex(real: Array, imaginary: Array) -> Array:
    result = np.empty(np.shape(real), np.result_type(real, imaginary, np.complex64))
    result.real, result.imag = real, imaginary
    return result


def narrow(wide: Array, element: Element) -> Array:
    """Round to the element type once, to nearest."""
    wide = np.asarray(wide)
    if element.is_native and not (element.bits == 16 and is_long_double(wide)):
        return wide.astype(element.dtype)
    # These conversions go by way of f32, which would round twice.
    single = wide.astype(np.float32)
    return to_odd(single, wide - single).astype(element.dtype)


def shortened(array: Array, digits: int, rounding: Callable[[Array], Array] = np.rint) -> Array:
    """The array rounded to that many binary digits, but kept in its own type."""
    if array.dtype.kind == "c":
        parts = (shortened(part, digits, rounding) for part in (array.real, array.imag))
        return make_complex(*parts).astype(array.dtype)
    fraction, exponent = np.frexp(widen(array))
    return np.asarray(np.ldexp(rounding(np.ldexp(fraction, digits)), exponent - digits)).astype(array.dtype)


def has_no_value_for(wide: Array, element: Element) -> Array:
    """Where the type lacks the infinity, NaN, zero or sign that a value needs. The spec leaves these open."""
    infinity, nan = widen(narrow(np.array([np.inf, np.nan]), element))
    is_outside = (wide < float(element.finfo.min)) | (wide > format_of(element).greatest)
    return np.where(np.isnan(wide), ~np.isnan(nan), is_outside & ~np.isinf(infinity))


def fused_multiply_add(a: Array, b: Array, c: Array) -> Array:
    """a * b + c with one rounding, by way of rounding to odd (Boldo and Melquiond)."""
    element, (x, y, z) = element_of(c.dtype), map(widen, (a, b, c))
    product = x * y
    total = product + z
    if element.bits < 64:
        return narrow(to_odd(total, sum_error(product, z, total)), element)
    low, lost = sum_error(product, z, total), _product_error(x, y)
    result = total + to_odd(low + lost, sum_error(low, lost, low + lost))
    near_overflow = (x.astype(np.longdouble) * y + z).astype(np.float64)
    return np.where(np.isfinite(result), result, near_overflow)


def to_odd(rounded: Array, error: Array) -> Array:
    """Round `rounded + error` to its odd neighbour, which a later rounding cannot mistake for a tie."""
    rounded = np.asarray(rounded)
    lost = np.abs(error) > 0
    if not lost.any():
        return rounded
    bits = bits_of(rounded)
    was_rounded_outward = lost & (np.signbit(error) != np.signbit(rounded))
    return np.asarray((bits - was_rounded_outward) | lost, bits.dtype).view(rounded.dtype)


def spacing(wide: Array, element: Element) -> Array:
    """The ULP of the type at each value. For a complex value, that of its larger part."""
    format = format_of(element)
    if np.iscomplexobj(wide):
        wide = np.maximum(np.abs(wide.real), np.abs(wide.imag))
    binade = np.asarray(np.asarray(wide, np.float64).view(np.uint64) & _EXPONENT_BITS).view(np.float64)
    return np.asarray(np.clip(binade, format.least_normal, format.greatest) * 2.0 ** (1 - format.digits))


def at_least_single(element: Element) -> Element:
    """The real type in which compilers compute with this one: f32 for anything narrower."""
    return element.part if element.part.bits >= 32 else element_named("f32")


def is_flushable(element: Element) -> bool:
    """Whether a backend may flush the type's subnormals. Those of f16 are normal numbers once in f32."""
    return format_of(element).least_normal < 2.0**-100


def flushed(array: Array, element: Element) -> Array:
    """The array with subnormals replaced by zeros of their sign, if the element type is flushable."""
    if array.dtype.kind == "c":
        return make_complex(flushed(array.real, element.part), flushed(array.imag, element.part))
    if element.kind != "float" or not is_flushable(element):
        return array
    tiny = np.abs(widen(array)) < format_of(element).least_normal
    return np.where(tiny, (widen(array) * 0).astype(array.dtype), array) if tiny.any() else array


def sum_error(a: Array, b: Array, total: Array) -> Array:
    """The rounding error of `total = a + b` in f64 (Knuth's two-sum)."""
    from_b = total - a
    error: Array = (a - (total - from_b)) + (b - from_b)
    return error


def is_product(a: Array, b: Array, product: Array) -> Array:
    """Where finite `a * b` is exactly `product` (on significands, to avoid overflow)."""
    (a, a_exponent), (b, b_exponent) = np.frexp(a), np.frexp(b)
    exact: Array = (_product_error(a, b) == 0) & (np.ldexp(product, -a_exponent - b_exponent) == a * b)
    return exact


def _product_error(a: Array, b: Array) -> Array:
    """The rounding error of `a * b` in f64 (Dekker's product)."""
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


def units(wide: Array) -> Array:
    """For each element, the greatest power of two that divides it: infinite for a zero, and 0 for a NaN."""
    if wide.dtype.kind == "c":
        return np.asarray(np.minimum(units(wide.real), units(wide.imag)))
    double = np.asarray(wide, np.float64)
    is_plain = np.isfinite(double) & (double == wide)
    return np.where(wide == 0, math.inf, np.where(is_plain, lowest_bits(np.where(is_plain, double, 1)), 0))


def quantum(wide: Array) -> float:
    """The greatest power of two that divides every finite element. It is infinite if all are zero."""
    return float(units(wide[np.isfinite(wide)]).min(initial=math.inf))
