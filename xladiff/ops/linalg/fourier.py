"""The fast Fourier transform."""

import math

import numpy as np

from xladiff.base import Array, TensorType, element_named
from xladiff.ir import Op, Value, enum, integers
from xladiff.ops.builder import AttributeValues
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import INEXACT, OpDef, Role, expect
from xladiff.ops.precision import format_of
from xladiff.ops.registry import definition
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step, as_double

_TRANSFORMS = {"FFT": "fftn", "IFFT": "ifftn", "RFFT": "rfftn", "IRFFT": "irfftn"}
# The error of each pass, in roundoffs of a typical element. Bluestein's algorithm needs this much.
_SPREAD = 8
# The error, in roundoffs of the largest element, that leaks to other elements where one frequency dominates.
_LEAK = 4


def _fft(step: Step, x: Array) -> Array:
    type, lengths = step.op.result.type, integers(step.op, "fft_length")
    if not type.size or not x.size:
        return np.zeros(type.shape, type.element.dtype)
    axes, wide = tuple(range(-len(lengths), 0)), step.read(x, extended=True)
    result = getattr(np.fft, _TRANSFORMS[enum(step.op, "fft_type")])(wide, lengths, axes)
    step.mark(SpecFreedom.ORDER)
    step.mark(SpecFreedom.OPEN, np.broadcast_to(~np.isfinite(wide).all(axes, keepdims=True), type.shape))
    if step.model is not None:
        sizes = np.abs(as_double(result))
        peak = sizes.max(axes, keepdims=True, initial=np.finfo(np.float64).tiny)
        typical = peak * np.sqrt(np.square(sizes / peak).mean(axes, keepdims=True))
        passes, format = math.log2(math.prod(lengths)) + 1, format_of(type.element)
        limit = format.roundoff * (_SPREAD * math.sqrt(passes) * typical + _LEAK * peak)
        step.allow(
            np.broadcast_to(limit + math.prod(lengths) * format.least_normal * sizes.any(), type.shape)
        )
    return step.finish(result)


def _types(op: Op) -> list[TensorType]:
    x, lengths, name = op.operands[0].type, integers(op, "fft_length"), enum(op, "fft_type")
    expect(op, definition(op).accepts(x.element), "floats of 32 or 64 bits")
    expect(
        op, (x.element.kind == "float") == (name == "RFFT"), "real numbers for RFFT, and else complex ones"
    )
    batch = x.shape[: -len(lengths)]
    signal = TensorType((*batch, *lengths), x.element.part)
    frequencies = lengths[-1] // 2 + 1 if lengths[-1] else 0
    spectrum = TensorType((*batch, *lengths[:-1], frequencies), element_named(f"complex<{x.element.part}>"))
    expect(op, x.shape == (spectrum if name == "IRFFT" else signal).shape, f"last axes that fit {lengths}")
    return [{"RFFT": spectrum, "IRFFT": signal}.get(name, x)]


def _sample(s: Sampler, kind: str, x: Value) -> Value:
    """The main operand has the type of the signal, which for an inverse real transform is the result's."""
    shape, element = x.type.shape, x.type.element
    lengths, is_inverse = shape[-s.rng.between(1, min(len(shape), 3)) :], s.unusual()
    if not x.type.size or element.part.bits < 32:
        raise Rejected
    name, type = "I" * is_inverse + ("FFT" if element.kind == "complex" else "RFFT"), x.type
    if name == "RFFT":
        type = TensorType((*shape[:-1], shape[-1] // 2 + 1), element_named(f"complex<{element}>"))
    elif name == "IRFFT":
        signal = data.uniform(s.rng, type.size, -4, 4).reshape(shape).astype(element.dtype)
        x = s.leaf(np.fft.rfftn(signal, axes=range(-len(lengths), 0)))
    attributes: AttributeValues = {"fft_type": f"#stablehlo<fft_type {name}>", "fft_length": lengths}
    return s.emit(kind, [x], attributes, shape=type.shape, element=type.element)


_ELEMENTS = ("f32", "f64", "complex<f32>", "complex<f64>")

OPS = [
    OpDef(
        "fft",
        INEXACT,
        _fft,
        role=Role.TRANSFORM,
        types=_types,
        sample=_sample,
        least_rank=1,
        element_names=_ELEMENTS,
    )
]
