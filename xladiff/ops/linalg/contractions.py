"""dot, dot_general and convolution, as batches of matrix products."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.attributes import integers
from xladiff.ir.dimensions import ConvolutionDimensions, DotDimensions
from xladiff.ir.graph import Op
from xladiff.ops.freedoms import NONE, Mask
from xladiff.ops.linalg.products import multiply
from xladiff.ops.precision import widen
from xladiff.ops.step import Rule, Step
from xladiff.ops.structure.movement import numbers, pad

# An operand is widened a piece at a time, so that a model's weights are never held in f64.
_PIECE = 1 << 19


@dataclass(frozen=True)
class Matrices:
    """Pairs of operands with the axes batch, free and contracted, and how their products make the result."""

    pairs: Iterator[tuple[Array, Array]]
    assemble: Callable[[Sequence[Array]], Array]


def matrices(op: Op, lhs: Array, rhs: Array, *stated: Array) -> Matrices:
    return _dot(op, lhs, rhs) if op.kind.startswith("dot") else _convolution(op, lhs, rhs, *stated)


def _contract(step: Step, *operands: Array) -> Array:
    found, element = matrices(step.op, *operands), step.op.result.type.element
    if not step.op.result.type.size:
        return np.zeros(step.op.result.type.shape, element.dtype)
    pieces = [multiply(step, a, b) for a, b in found.pairs]

    def assembled(parts: Sequence[Array]) -> Array:
        return found.assemble(
            [np.broadcast_to(part, piece.total.shape) for part, piece in zip(parts, pieces, strict=True)]
        )

    masks: list[Mask] = [piece.mask for piece in pieces]
    step.take_all(assembled(masks) if any(mask.any() for mask in masks) else NONE)
    if step.model is not None and element.is_inexact:
        step.allow(assembled([piece.limit for piece in pieces]))
    total = found.assemble([piece.total for piece in pieces])
    return step.finish(total if element.kind == "complex" else total.real) if element.is_inexact else total


def contract_together(step: Step, runs: Sequence[Sequence[Array]]) -> list[Array] | None:
    """A float dot for several runs that share its larger operand, which is then read once. Else None."""
    op = step.op
    if not op.kind.startswith("dot") or op.result.type.element.kind != "float":
        return None
    shared = int(runs[0][1].size > runs[0][0].size)
    weights = runs[0][shared]
    if not 0 < op.result.type.size < weights.size or any(each[shared] is not weights for each in runs):
        return None
    sides = [_sides(op, *each) for each in runs]
    stacked = np.concatenate([widen(each[1 - shared]) for each in sides], 1)
    parts = [
        np.split(multiply(step, *((stacked, cut) if shared else (cut, stacked))).total, len(runs), 2 - shared)
        for cut in _cuts(sides[0][shared])
    ]
    wholes = (np.concatenate(each, 1 + shared) for each in zip(*parts, strict=True))
    return [step.finish(each.real.reshape(op.result.type.shape)) for each in wholes]


def grouped(x: Array, batch: Sequence[int], contracted: Sequence[int]) -> Array:
    """Three dimensions: batch, free and contracted."""
    free = [dimension for dimension in range(x.ndim) if dimension not in (*batch, *contracted)]
    sizes = [math.prod(x.shape[dimension] for dimension in group) for group in (batch, free, contracted)]
    return x.transpose(*batch, *free, *contracted).reshape(sizes) if x.ndim else x.reshape(sizes)


def _joined(parts: Sequence[Array], axis: int) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def _sides(op: Op, lhs: Array, rhs: Array) -> list[Array]:
    return [grouped(x, *side) for x, side in zip((lhs, rhs), DotDimensions.of(op), strict=True)]


def _cuts(x: Array) -> Iterator[Array]:
    rows = max(256, _PIECE // max(1, x.shape[0] * x.shape[2]))
    return (x[:, start : start + rows] for start in range(0, x.shape[1], rows))


def _dot(op: Op, lhs: Array, rhs: Array) -> Matrices:
    a, b = _sides(op, lhs, rhs)
    larger = max(a, b, key=np.size)
    return Matrices(
        ((cut, b) if larger is a else (a, cut) for cut in _cuts(larger)),
        lambda parts: _joined(parts, 1 if larger is a else 2).reshape(op.result.type.shape),
    )


def _convolution(op: Op, lhs: Array, rhs: Array, *stated: Array) -> Matrices:
    """For each group, a row of the input's patches for each place of the output."""
    rank, dimensions = lhs.ndim - 2, ConvolutionDimensions.of(op)
    lhs_order, rhs_order, result_order = dimensions.orders
    batch, features, *extent = (op.result.type.shape[dimension] for dimension in result_order)
    groups = dimensions.batch_groups * dimensions.feature_groups
    reversed_axes = [2 + at for at, is_reversed in enumerate(integers(op, "window_reversal")) if is_reversed]
    kernel = np.flip(rhs.transpose(rhs_order), tuple(reversed_axes))
    terms = math.prod(kernel.shape[1:])
    padding = numbers(stated[0]) if stated else integers(op, "padding", [0, 0] * rank)

    def pairs() -> Iterator[tuple[Array, Array]]:
        weights = np.moveaxis(kernel, 1, -1).reshape(groups, features // groups, terms)
        patches = _patches(op, lhs.transpose(lhs_order), padding, kernel.shape[1:], (batch, *extent))
        lines = patches.shape[3] if rank else 1
        count = max(1, _PIECE * lines // max(1, patches[:, :, 0].size))
        for image in range(batch) if count < lines * batch else [slice(None)]:
            for start in range(0, lines, count):
                piece = (
                    patches[:, :, image, start : start + count]
                    if isinstance(image, int) and rank
                    else patches[:, :, image]
                )
                yield (
                    piece.reshape(
                        groups,
                        piece.size // max(1, groups * terms) if terms else batch * math.prod(extent),
                        terms,
                    ),
                    weights,
                )

    def assemble(parts: Sequence[Array]) -> Array:
        by_place = _joined(parts, 1).swapaxes(0, 1).reshape(batch, *extent, features)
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


RULES: dict[str, Rule] = dict.fromkeys(("convolution", "dot", "dot_general", "dynamic_conv"), _contract)
