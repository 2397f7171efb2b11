"""The fast Fourier transform."""

import math

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.attributes import enum, integers
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import format_of
from xladiff.ops.step import Rule, Step, as_double

_TRANSFORMS = {"FFT": "fftn", "IFFT": "ifftn", "RFFT": "rfftn", "IRFFT": "irfftn"}
# Roundoffs of a typical element for each pass, added in squares. Bluestein's algorithm needs that many.
_SPREAD = 8
# Roundoffs of the largest element, which fall on a few others where one frequency stands out.
_LEAK = 4


def _fft(step: Step, x: Array) -> Array:
    type, lengths = step.op.result.type, integers(step.op, "fft_length")
    if not type.size or not x.size:
        return np.zeros(type.shape, type.element.dtype)
    axes, wide = tuple(range(-len(lengths), 0)), step.read(x, extended=True)
    result = getattr(np.fft, _TRANSFORMS[enum(step.op, "fft_type")])(wide, lengths, axes)
    step.take(SpecFreedom.ORDER)
    step.take(SpecFreedom.OPEN, np.broadcast_to(~np.isfinite(wide).all(axes, keepdims=True), type.shape))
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


RULES: dict[str, Rule] = {"fft": _fft}
