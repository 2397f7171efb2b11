"""convolution, with its padding as an attribute or as an operand."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import ConvolutionDimensions, Op, Value, i1_array, integers, parse_dense, window_counts
from xladiff.ops.linalg.contractions import PIECE, Matrices, concatenated, contraction
from xladiff.ops.op_def import as_stated, expect, expect_integers
from xladiff.ops.sampling.factors import accumulator, factor
from xladiff.ops.sampling.operands import fit
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.windows import draw_window
from xladiff.ops.structure.slicing import as_ints, pad

_MOST_PRODUCTS = 2_000_000


def matrices(op: Op, lhs: Array, rhs: Array, *dynamic: Array) -> Matrices:
    """The convolution as matrix products: for each group, a row of input patches for each output place."""
    rank, dimensions = lhs.ndim - 2, ConvolutionDimensions.of(op)
    lhs_order, rhs_order, result_order = dimensions.orders
    batch, features, *extent = (op.result.type.shape[dimension] for dimension in result_order)
    groups = dimensions.batch_groups * dimensions.feature_groups
    reversed_axes = [2 + at for at, is_reversed in enumerate(integers(op, "window_reversal")) if is_reversed]
    kernel = np.flip(rhs.transpose(rhs_order), tuple(reversed_axes))
    terms = math.prod(kernel.shape[1:])
    padding = as_ints(dynamic[0]) if dynamic else integers(op, "padding") or [0, 0] * rank

    def pairs() -> Iterator[tuple[Array, Array]]:
        weights = np.moveaxis(kernel, 1, -1).reshape(groups, features // groups, terms)
        patches = _patches(op, lhs.transpose(lhs_order), padding, kernel.shape[1:], (batch, *extent))
        # A large input goes through image by image, `count` lines of its first spatial axis at a time.
        lines = patches.shape[3] if rank else 1
        count = max(1, PIECE * lines // max(1, patches[:, :, 0].size))
        if count >= lines * batch:
            yield patches.reshape(groups, batch * math.prod(extent), terms), weights
            return
        for image in range(batch):
            for start in range(0, lines, count):
                piece = patches[:, :, image, start : start + count] if rank else patches[:, :, image]
                yield piece.reshape(groups, -1, terms), weights

    def assemble(parts: Sequence[Array]) -> Array:
        by_place = concatenated(parts, 1).swapaxes(0, 1).reshape(batch, *extent, features)
        return np.moveaxis(by_place, -1, 1).transpose(np.argsort(result_order))

    return Matrices(pairs(), assemble)


def _patches(op: Op, x: Array, padding: Sequence[int], window: Sequence[int], places: Sequence[int]) -> Array:
    """A view with the axes batch group, feature group, batch, places, window and depth."""
    found, (depth, *sizes), (batch, *extent) = ConvolutionDimensions.of(op), window, places
    strides, dilations = [axis.stride for axis in found.window], [axis.dilation for axis in found.window]
    low, high = [0, *padding[::2], 0], [0, *padding[1::2], 0]
    gaps = [0, *(axis.base_dilation - 1 for axis in found.window), 0]
    x = pad(np.moveaxis(x, 1, -1), np.zeros((), x.dtype), low, high, gaps)
    reach = [
        (count - 1) * stride + (size - 1) * dilation + 1
        for count, stride, size, dilation in zip(extent, strides, sizes, dilations, strict=True)
    ]
    if 0 not in sizes and any(needed > size for needed, size in zip(reach, x.shape[1:], strict=False)):
        raise Unsupported(f"the padding of {op.name} gives a shape other than {op.result.type}")
    image, *spatial, feature = x.strides
    shape = (found.batch_groups, found.feature_groups, *places, *sizes, depth)
    steps = [
        batch * image,
        depth * feature,
        image,
        *np.multiply(spatial, strides),
        *np.multiply(spatial, dilations),
        feature,
    ]
    return as_strided(x.view(f"V{x.itemsize}"), shape, list(map(int, steps)), writeable=False).view(x.dtype)


def _types(op: Op) -> list[TensorType]:
    found, (lhs, rhs, *dynamic) = ConvolutionDimensions.of(op), op.operands
    lhs_order, rhs_order, result_order = found.orders
    expect(op, len(lhs.type.shape) == len(lhs_order), "operands of one rank")
    expect(
        op, lhs.type.element.is_inexact == rhs.type.element.is_inexact, "floats on both sides or on neither"
    )
    batch, depth, *extents = (lhs.type.shape[axis] for axis in lhs_order)
    features, inputs = (rhs.type.shape[axis] for axis in rhs_order[:2])
    expect(op, depth == inputs * found.feature_groups, "a kernel for the features of its input")
    is_even = batch % found.batch_groups == features % (found.batch_groups * found.feature_groups) == 0
    expect(op, is_even, "group counts that divide its batch and its features")
    if dynamic:
        expect_integers(op, dynamic, [len(extents), 2])
        return as_stated(op)
    sizes = (batch // found.batch_groups, features, *window_counts(found.window, extents))
    return [TensorType(tuple(sizes[at] for at in np.argsort(result_order)), op.result.type.element)]


def _terms(op: Op) -> int:
    sizes = zip(ConvolutionDimensions.of(op).layouts[1], op.operands[1].type.shape, strict=True)
    return math.prod(size for label, size in sizes if label != "o")


def _layout(s: Sampler, outer: str, inner: str, spatial: list[str]) -> list[str]:
    if s.unusual():
        return s.rng.shuffled([outer, inner, *spatial])
    return s.rng.choice(([outer, inner, *spatial], [outer, *spatial, inner], [*spatial, inner, outer]))


def _groups(s: Sampler, size: int, probability: float) -> int:
    divisors = [count for count in range(2, min(size, 16) + 1) if size % count == 0]
    return s.rng.choice(divisors) if divisors and s.rng.chance(probability) else 1


def _sample_convolution(s: Sampler, kind: str, x: Value) -> Value:
    shape, element = x.type.shape, x.type.element
    if len(shape) > 5 or 0 in shape:
        raise Rejected
    if len(shape) < 3 and not (len(shape) == 2 and s.unusual()):
        x = fit(s, x, TensorType(tuple(s.rng.shuffled([*shape, 1, 1][: s.rng.between(3, 4)])), element))
    spatial = [str(axis) for axis in range(len(x.type.shape) - 2)]
    layouts = [_layout(s, *labels, spatial) for labels in (("b", "f"), ("o", "i"), ("b", "f"))]
    given = dict(zip(layouts[0], x.type.shape, strict=True))
    window = [draw_window(s, given[label]) for label in spatial]
    feature_groups = _groups(s, given["f"], 0.4)
    batch_groups = _groups(s, given["b"], 0.25) if feature_groups == 1 else 1
    features = feature_groups * batch_groups * s.rng.choice((1, 1, 2, 3, s.size()))
    kernel = {"o": features, "i": given["f"] // feature_groups}
    kernel |= {label: axis.size for label, axis in zip(spatial, window, strict=True)}
    places = (
        given["b"] // batch_groups * math.prod(window_counts(window, [given[label] for label in spatial]))
    )
    if math.prod(axis.size for axis in window) > 72 or places * math.prod(kernel.values()) > _MOST_PRODUCTS:
        raise Rejected
    total = accumulator(s, element)
    operands = [x, factor(s, [kernel[label] for label in layouts[1]], element, total)]
    attributes = ConvolutionDimensions(layouts, window, feature_groups, batch_groups).attributes
    if window and s.rng.chance(s.style.unusual / 2):
        attributes["window_reversal"] = i1_array([s.rng.choice((True, False)) for _ in window])
    padding = {"padding": parse_dense(attributes.pop("padding"))}
    return s.emit_sized(kind, operands, padding, attributes, TensorType((), total))


_convolution = partial(
    contraction, matrices=matrices, types=_types, sample=_sample_convolution, terms=_terms, least_rank=1
)

OPS = [_convolution("convolution"), _convolution("dynamic_conv", static_form="convolution")]
