"""The operands of sums of products."""

import math
from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, Element, TensorType
from xladiff.ir import Value
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import some
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.sampling.style import wider


def factor(s: Sampler, shape: Sequence[int], element: Element, result: Element) -> Value:
    """The other operand of a product whose sums have the type `result`."""
    type = s.drawable(TensorType(tuple(shape), element))
    # A wider result has room for every value of the operands' type, and shows how they were extended.
    if element.is_integer and result.bits > 2 * element.bits and s.rng.chance(0.6):
        return s.leaf(data.full_range(s.rng, type))
    if s.rng.chance(0.6) or type.size > s.style.most_elements:
        return some(s, type)
    return s.between(type, -2 if s.style.is_signed else 0, 2)


def accumulator(s: Sampler, element: Element) -> Element:
    """The type of a sum of products: that of its factors, or a wider one."""
    is_wider = s.style.widens and s.rng.chance(0.7 if element.bits < 32 else 0.15)
    return wider(s.rng, element) if is_wider else element


def triangle(s: Sampler, x: Value) -> Array:
    """Well-conditioned lower triangular matrices in a wide type, with about the shape of `x`."""
    size = min(x.type.shape[-1], 7)
    shape = (*x.type.shape[:-2], size, size)
    real, imaginary, diagonal = data.uniform(s.rng, 3 * math.prod(shape), -1, 1).reshape(3, *shape)
    below = real + 1j * imaginary if x.type.element.kind == "complex" else real
    return np.asarray(np.tril(below, -1) / max(size, 1) + (1.5 + diagonal / 2) * np.eye(size))
