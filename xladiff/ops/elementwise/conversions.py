"""Changing the element type, by value and by bits."""

import numpy as np

from xladiff.base.values.types import Array, Element, bytes_of, element_of
from xladiff.ops.elementwise.integers import native, wrap
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import has_no_value_for, is_long, join, narrow, sum_error, to_odd, widen
from xladiff.ops.step import Step


def convert(step: Step, x: Array, target: Element) -> Array:
    if x.dtype == target.dtype and not (step.precise and step.op.kind == "convert"):
        return x
    if target.kind == "complex":
        real, imaginary = (x.real, x.imag) if x.dtype.kind == "c" else (x, np.zeros(x.shape, np.float32))
        return join(convert(step, real, target.part), convert(step, imaginary, target.part))
    if x.dtype.kind == "c":
        if target.kind == "bool":
            step.take(SpecFreedom.OPEN, x.imag != 0)
        return convert(step, x.real, target)
    if is_long(x) or element_of(x.dtype).kind == "float":
        return _from_float(step, step.read(x, zeros=target.kind == "float"), target)
    return _from_integer(step, native(x), target)


def is_quantizing(target: Element) -> bool:
    """A conversion to so few bits is what the program means, and no rounding that a compiler may skip."""
    return not target.is_inexact or target.bits < 16


def _from_float(step: Step, wide: Array, target: Element) -> Array:
    if target.kind == "float":
        return _to_float(step, wide, target)
    if target.kind == "bool":
        return np.asarray(wide != 0)
    low, high = target.limits
    whole = np.trunc(wide)
    fits = (whole >= float(low)) & (whole < float(high + 1))
    result = np.where(fits, whole, 0).astype(np.int64 if low else np.uint64)
    if not fits.all():
        step.take(SpecFreedom.OPEN, ~fits)
        result[~fits & (whole < 0)] = low
        result[~fits & (whole > 0)] = high
    return wrap(result, target)


def _to_float(step: Step, wide: Array, target: Element) -> Array:
    if is_quantizing(target):
        step.take(SpecFreedom.OPEN, has_no_value_for(wide, target))
        wide = widen(narrow(wide, target)) if step.precise else wide
    return step.finish(wide, target)


def _from_integer(step: Step, x: Array, target: Element) -> Array:
    if target.kind == "bool":
        return np.asarray(x != 0)
    if target.kind == "float":
        return _to_float(step, _as_f64(step, x, target), target)
    low, high = target.limits
    if x.size and step.noting and not low <= int(x.min()) <= int(x.max()) <= high:
        step.take(SpecFreedom.WRAPPING, (x < low) | (x > high))
    return wrap(x, target)


def _as_f64(step: Step, x: Array, target: Element) -> Array:
    if x.itemsize < 8:
        return x.astype(np.float64)
    upper, lower = (x >> 32).astype(np.float64) * 2.0**32, (x & 0xFFFFFFFF).astype(np.float64)
    total = upper + lower
    error = sum_error(upper, lower, total)
    step.take(SpecFreedom.ROUNDING, error != 0)
    if step.precise:
        return x.astype(np.longdouble)
    return np.asarray(total) if target.bits == 64 else to_odd(total, error)


def bitcast(step: Step, x: Array) -> Array:
    """Parts of a wider element are laid out lowest first, as on every device that XLA runs on."""
    source, target = step.op.operands[0].type.element, step.op.result.type.element
    if source.is_inexact:
        x = x if x.dtype == source.dtype else narrow(x, source)
        if step.noting:
            step.take(SpecFreedom.NAN, np.isnan(x))
    if source.bits == target.bits:
        return x.view(target.dtype)
    shape = step.op.result.type.shape
    if min(source.bits, target.bits) >= 8:
        return bytes_of(x).view(target.dtype).reshape(shape)
    step.take(SpecFreedom.OPEN)
    bits = np.unpackbits(bytes_of(x).reshape(-1, x.itemsize), axis=1, count=source.bits, bitorder="little")
    packed = np.packbits(bits.reshape(-1, target.bits), axis=1, bitorder="little")
    return packed.view(target.dtype).reshape(shape)
