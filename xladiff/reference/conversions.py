"""Changing the element type, by value and by bits."""

import numpy as np

from xladiff.reference.integers import native, wrap
from xladiff.reference.precision import inspected, join, rounded, sum_error, to_odd
from xladiff.reference.step import Liberty, Step
from xladiff.values.types import Array, Element, bytes_of, element_of


def convert(step: Step, x: Array, target: Element) -> Array:
    source = element_of(x.dtype)
    if source is target:
        return x
    if target.kind == "complex":
        imaginary = x.imag if source.kind == "complex" else np.zeros(x.shape, target.part.dtype)
        real = x.real if source.kind == "complex" else x
        return join(convert(step, real, target.part), convert(step, imaginary, target.part))
    if source.kind == "complex":
        if target.kind == "bool" and x.imag.any():
            step.take(Liberty.OPEN)
        return convert(step, x.real, target)
    if source.kind == "float":
        return _from_float(step, inspected(step, x, zeros=target.kind == "float"), target)
    return _from_integer(step, native(x), target)


def _from_float(step: Step, wide: Array, target: Element) -> Array:
    if target.kind == "float":
        return rounded(step, wide, target)
    if target.kind == "bool":
        return np.asarray(wide != 0)
    low, high = target.limits
    whole = np.trunc(wide)
    fits = (whole >= float(low)) & (whole < float(high + 1))
    result = np.where(fits, whole, 0).astype(np.int64 if low else np.uint64)
    if not fits.all():
        step.take(Liberty.OPEN)
        result[~fits & (whole < 0)] = low
        result[~fits & (whole > 0)] = high
    return wrap(result, target)


def _from_integer(step: Step, x: Array, target: Element) -> Array:
    if target.kind == "bool":
        return np.asarray(x != 0)
    if target.kind == "float":
        return rounded(step, _as_f64(step, x, target), target)
    low, high = target.limits
    if x.size and not low <= int(x.min()) <= int(x.max()) <= high:
        step.take(Liberty.WRAPPING)
    return wrap(x, target)


def _as_f64(step: Step, x: Array, target: Element) -> Array:
    if x.itemsize < 8:
        return x.astype(np.float64)
    upper, lower = (x >> 32).astype(np.float64) * 2.0**32, (x & 0xFFFFFFFF).astype(np.float64)
    total = upper + lower
    error = sum_error(upper, lower, total)
    if error.any():
        step.take(Liberty.ROUNDING)
    return np.asarray(total) if target.bits == 64 else to_odd(total, error)


def bitcast(step: Step, x: Array) -> Array:
    """Parts of a wider element are laid out lowest first, as on every device that XLA runs on."""
    source, target = element_of(x.dtype), step.op.result.type.element
    if source.bits == target.bits:
        return x.view(target.dtype)
    shape = step.op.result.type.shape
    if min(source.bits, target.bits) >= 8:
        return bytes_of(x).view(target.dtype).reshape(shape)
    step.take(Liberty.OPEN)
    bits = np.unpackbits(bytes_of(x).reshape(-1, x.itemsize), axis=1, count=source.bits, bitorder="little")
    packed = np.packbits(bits.reshape(-1, target.bits), axis=1, bitorder="little")
    return packed.view(target.dtype).reshape(shape)
