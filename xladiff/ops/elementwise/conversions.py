"""Changing the element type or the precision, and taking complex numbers apart."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xladiff.base import ELEMENTS, Array, Element, ExactReal, TensorType, bytes_of, element_named, element_of
from xladiff.ir import Op, Value, integer
from xladiff.ops.elementwise.templates import binary, same_types, unary, with_result_element
from xladiff.ops.freedoms import Mask, SpecFreedom, union
from xladiff.ops.integer_types import native, wrap
from xladiff.ops.op_def import ANY, FLOAT, INEXACT, REAL, Role, expect
from xladiff.ops.precision import (
    format_of,
    has_no_value_for,
    in_common_dtype,
    is_long_double,
    make_complex,
    narrow,
    to_odd,
    widen,
)
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.style import any_element
from xladiff.ops.step import Step

_BIT_PATTERNS = [element for element in ELEMENTS if element.is_native and element.kind in REAL]


def convert(step: Step, x: Array, target: Element) -> Array:
    """StableHLO's `convert` of an array, which tells the step what it rounds, wraps or leaves open."""
    if x.dtype == target.dtype and not (step.precise and step.op.kind == "convert"):
        return x
    if target.kind == "complex":
        real, imaginary = (x.real, x.imag) if x.dtype.kind == "c" else (x, np.zeros(x.shape, np.float32))
        return make_complex(convert(step, real, target.part), convert(step, imaginary, target.part))
    if x.dtype.kind == "c":
        if target.kind == "bool":
            step.mark(SpecFreedom.OPEN, (x.real == 0) & (x.imag != 0))
        return convert(step, x.real, target)
    if is_long_double(x) or element_of(x.dtype).kind == "float":
        return _from_float(step, step.read(x, zeros=target.kind == "float"), target)
    return _from_integer(step, native(x), target)


def is_quantizing(target: Element) -> bool:
    """Whether a conversion to this type is part of the program's meaning, so that no compiler may skip it."""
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
        step.mark(SpecFreedom.OPEN, ~fits)
        result[~fits & (whole < 0)] = low
        result[~fits & (whole > 0)] = high
    return wrap(result, target)


def _to_float(step: Step, wide: Array, target: Element) -> Array:
    if is_quantizing(target):
        step.mark(SpecFreedom.OPEN, has_no_value_for(wide, target))
        wide = widen(narrow(wide, target)) if step.precise else wide
    return step.finish(wide, target)


def _from_integer(step: Step, x: Array, target: Element) -> Array:
    if target.kind == "bool":
        return np.asarray(x != 0)
    if target.kind == "float":
        return _to_float(step, _as_f64(step, x, target), target)
    low, high = target.limits
    if x.size and step.track_freedoms and not low <= int(x.min()) <= int(x.max()) <= high:
        step.mark(SpecFreedom.WRAPPING, (x < low) | (x > high))
    return wrap(x, target)


def _as_f64(step: Step, x: Array, target: Element) -> Array:
    """Integers as floats that round to `target` as the integers themselves would."""
    if x.itemsize < 8:
        return x.astype(np.float64)
    exact = ExactReal.of(x)
    step.mark(SpecFreedom.ROUNDING, exact.low != 0)
    if step.precise:
        return x.astype(np.longdouble)
    return np.asarray(exact.high) if target.bits == 64 else to_odd(exact.high, exact.low)


def _bitcast(step: Step, x: Array) -> Array:
    """Parts of a wider element are laid out lowest first, as on every device that XLA runs on."""
    source, target = step.op.operands[0].type.element, step.op.result.type.element
    if source.is_inexact:
        x = x if x.dtype == source.dtype else narrow(x, source)
        if step.track_freedoms:
            step.mark(SpecFreedom.NAN, np.isnan(x))
    if source.bits == target.bits:
        return x.view(target.dtype)
    shape = step.op.result.type.shape
    if min(source.bits, target.bits) >= 8:
        return bytes_of(x).view(target.dtype).reshape(shape)
    step.mark(SpecFreedom.OPEN)
    bits = np.unpackbits(bytes_of(x).reshape(-1, x.itemsize), axis=1, count=source.bits, bitorder="little")
    packed = np.packbits(bits.reshape(-1, target.bits), axis=1, bitorder="little")
    return packed.view(target.dtype).reshape(shape)


def _bitcast_types(op: Op) -> list[TensorType]:
    """One wide element corresponds to a last axis of narrow ones."""
    shape, bits, target = op.operands[0].type.shape, op.operands[0].type.element.bits, op.result.type.element
    if target.bits > bits:
        expect(op, shape[-1:] == (target.bits // bits,), f"a last axis that fills one {target}")
        return [TensorType(shape[:-1], target)]
    return [TensorType(shape if target.bits == bits else (*shape, bits // target.bits), target)]


def _bitcast_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    return masks[0] if operands[0].shape == step.op.result.type.shape else union(masks[0])


def _reduce_precision(step: Step, x: Array) -> Array:
    element, wide = step.op.result.type.element, step.read(x)
    digits = min(integer(step.op, "mantissa_bits") + 1, format_of(element).digits)
    # The op drops the last bits of the mantissa as it is stored, so a subnormal keeps fewer digits.
    exponent = np.frexp(np.maximum(np.abs(wide), format_of(element).least_normal))[1]
    fraction = np.ldexp(wide, -exponent)
    result = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
    exponent_bits = integer(step.op, "exponent_bits")
    if exponent_bits < element.finfo.nexp:
        bias = (1 << (exponent_bits - 1)) - 1
        result = np.where(np.abs(result) >= 2.0 ** (bias + 1), np.copysign(np.inf, wide), result)
        result = np.where(np.abs(result) < 2.0 ** (1 - bias), np.copysign(0.0, wide), result)
    elif element.bits < 16:
        # XLA computes these in a wider type, where a subnormal keeps more digits. The spec is ambiguous.
        step.mark(SpecFreedom.OPEN, (np.abs(wide) < format_of(element).least_normal) & (wide != 0))
    is_past = np.abs(result) > format_of(element).greatest
    if is_past.any():
        result = np.where(is_past, np.copysign(np.inf, wide), result)
        step.mark(SpecFreedom.OPEN, is_past & has_no_value_for(result, element))
    step.mark(SpecFreedom.ROUNDING, np.isfinite(wide) & (result != wide))
    if digits == 1:
        step.mark(SpecFreedom.OPEN, np.isnan(wide) | (np.abs(fraction) == 0.75))  # a tie has no even side
        result = np.where(np.isnan(wide), np.inf, result)  # no mantissa bit is left to mark a NaN
    return step.finish(result)


def _sample_convert(s: Sampler, kind: str, x: Value) -> Value:
    if s.style.reals and x.type.element.kind == "float":
        return _sample_round_trip(s, kind, x)
    others = [element for element in s.style.elements if element is not x.type.element]
    target = s.rng.choice(others) if others and s.rng.chance(0.7) else any_element(s.rng)
    for value in s.attempt(lambda: s.convert(x, target)):
        if value is not x:
            return value
    return s.emit(kind, [_clamped(s, x, target)], element=target)


def _sample_round_trip(s: Sampler, kind: str, x: Value) -> Value:
    """A conversion to the type of `x`: of `x` in another float type, or of an argument in its place."""
    names = [name for name in ("f16", "bf16", "f32", "f64") if name != x.type.element.name]
    other = element_named(s.rng.choice(names))
    if x in s.producers:
        source = s.emit(kind, [x], element=other)
    elif s.rng.chance(0.3):
        source = s.argument(data.drawn(s.rng, TensorType(x.type.shape, element_named("i32")), 1, 4))
    else:
        source = s.argument(s.array(x).astype(other.dtype))
    return s.emit(kind, [source], element=x.type.element)


def _clamped(s: Sampler, x: Value, target: Element) -> Value:
    """`x`, clamped to values that the target type holds."""
    source = x.type.element
    if not source.is_integer and source.kind != "float":
        raise Rejected
    low, high = target.limits if target.is_integer else (-8, 8)
    least, most = source.limits if source.is_integer else (-64, 64)
    bounds = s.filled(max(low, least), x), s.filled(min(high, most), x)
    return s.emit("clamp", [bounds[0], x, bounds[1]])


def _sample_bitcast(s: Sampler, kind: str, x: Value) -> Value:
    bits, shape = x.type.element.bits, x.type.shape
    if bits < 8:
        raise Rejected
    same_width = s.rng.chance(0.6)
    of_row = bits * shape[-1] if shape else bits
    fitting = [
        e for e in _BIT_PATTERNS if e.bits == bits or (not same_width and (e.bits < bits or e.bits == of_row))
    ]
    return s.emit(kind, [x], element=s.rng.choice(fitting))


def _sample_reduce_precision(s: Sampler, kind: str, x: Value) -> Value:
    exponent, mantissa = s.rng.choice(((8, 7), (5, 10), (8, 23), (11, 52), (4, 3), (8, 10), (5, 2), (3, 1)))
    return s.emit(kind, [x], {"exponent_bits": f"{exponent} : i32", "mantissa_bits": f"{mantissa} : i32"})


def _sample_complex(s: Sampler, kind: str, x: Value) -> Value:
    x = x if x.type.element.bits >= 32 else s.convert(x, element_named("f32"))
    return s.emit(kind, [x, partner(s, x)])


def _sample_on_complex(s: Sampler, kind: str, x: Value) -> Value:
    return s.emit(kind, [x if x.type.element.kind == "complex" else _sample_complex(s, "complex", x)])


_part = partial(
    unary, types=with_result_element(lambda element: element.part), sample=_sample_on_complex, rounds=False
)

OPS = [
    unary(
        "convert",
        ANY,
        lambda step, x: convert(step, x, step.op.result.type.element),
        types=lambda op: [TensorType(op.operands[0].type.shape, op.result.type.element)],
        sample=_sample_convert,
    ),
    unary(
        "bitcast_convert",
        ANY,
        _bitcast,
        role=Role.COPYING,
        types=_bitcast_types,
        reads_bits=True,
        sample=_sample_bitcast,
        propagate_masks=_bitcast_masks,
        is_discontinuous=True,
        rounds=False,
    ),
    unary(
        "reduce_precision",
        FLOAT,
        _reduce_precision,
        sample=_sample_reduce_precision,
        rounds=False,
        reads_bits=True,
    ),
    binary(
        "complex",
        FLOAT,
        lambda step, *parts: make_complex(*in_common_dtype(parts)),
        types=with_result_element(lambda part: element_named(f"complex<{part}>")),
        sample=_sample_complex,
        element_names=("f32", "f64"),
        rounds=False,
    ),
    _part("real", INEXACT, lambda step, z: z.real if z.dtype.kind == "c" else z),
    _part("imag", INEXACT, lambda step, z: z.imag if z.dtype.kind == "c" else np.zeros_like(z)),
    _part("chlo.conj", INEXACT, lambda step, z: z.conj() if z.dtype.kind == "c" else z, types=same_types),
]
