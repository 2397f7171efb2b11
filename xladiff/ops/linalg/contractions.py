"""What dots and convolutions share: each is a batch of matrix products."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from xladiff.base import Array
from xladiff.ir import Op
from xladiff.ops.freedoms import NONE, Mask, joined, union
from xladiff.ops.linalg.products import multiply, union_of_row_and_column
from xladiff.ops.op_def import OpDef, Role
from xladiff.ops.precision import extended
from xladiff.ops.registry import definition
from xladiff.ops.step import Step

# Operands are widened in pieces of this many elements, so that a model's weights are never held in f64.
PIECE = 1 << 19


@dataclass(frozen=True)
class Matrices:
    """Pairs of operands with the axes batch, free and contracted, and how their products make the result."""

    pairs: Iterable[tuple[Array, Array]]
    assemble: Callable[[Sequence[Array]], Array]


def _multiplied(step: Step, found: Matrices) -> Array:
    """Multiply the pairs, tell the step their freedoms and error limits, and return the finished result."""
    element = step.op.result.type.element
    pieces = [multiply(step, a, b) for a, b in found.pairs]

    def assembled(parts: Sequence[Array]) -> Array:
        return found.assemble(
            [np.broadcast_to(part, piece.total.shape) for part, piece in zip(parts, pieces, strict=True)]
        )

    masks: list[Mask] = [piece.mask for piece in pieces]
    step.mark_all(assembled(masks) if any(mask.any() for mask in masks) else NONE)
    if step.model is not None and element.is_inexact:
        step.allow(assembled([piece.limit for piece in pieces]))
    total = found.assemble([piece.total for piece in pieces])
    return step.finish(total if element.kind == "complex" else total.real) if element.is_inexact else total


def grouped(x: Array, batch: Sequence[int], contracted: Sequence[int]) -> Array:
    """The array with three axes: all its batch axes, all its free ones, and all its contracted ones."""
    free = [dimension for dimension in range(x.ndim) if dimension not in (*batch, *contracted)]
    sizes = [math.prod(x.shape[dimension] for dimension in group) for group in (batch, free, contracted)]
    return x.transpose(*batch, *free, *contracted).reshape(sizes) if x.ndim else x.reshape(sizes)


def concatenated(parts: Sequence[Array], axis: int) -> Array:
    """`np.concatenate`, without a copy of a single part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def matrices_of(op: Op, *operands: Array) -> Matrices:
    """A sum of products, as a batch of matrix products."""
    matrices = definition(op).matrices
    assert matrices is not None, op.name
    return matrices(op, *operands)


def sum_of_products(kind: str, matrices: Callable[..., Matrices], **slots: Any) -> OpDef:
    """Define an op whose `matrices`, called with the op and its operands, give its matrix products."""

    def value(step: Step, *operands: Array) -> Array:
        if not step.op.result.type.size:
            return np.zeros(step.op.result.type.shape, step.op.result.type.element.dtype)
        return _multiplied(step, matrices(step.op, *operands))

    def terms_at(step: Step, operands: Sequence[Array], result: int, places: Array) -> list[Array]:
        return _products_at(lambda: matrices(step.op, *operands), places)

    return OpDef(kind, value=value, matrices=matrices, terms_at=terms_at, operands=2, **slots)


def contraction(kind: str, matrices: Callable[..., Matrices], **slots: Any) -> OpDef:
    """Define a dot or a convolution, in which an element depends on one row and one column alone."""

    def propagate_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
        if not any(mask.ndim for mask in masks):
            return joined(masks)
        factors = (np.broadcast_to(masks[at], operands[at].shape) for at in range(2))
        found = matrices(step.op, *factors, *operands[2:])
        return joined(
            [found.assemble([union_of_row_and_column(*pair) for pair in found.pairs]), *map(union, masks[2:])]
        )

    return sum_of_products(kind, matrices, role=Role.CONTRACTION, propagate_masks=propagate_masks, **slots)


def _products_at(matrices: Callable[[], Matrices], places: Array) -> list[Array]:
    """The terms of the result's elements at `places`.

    The pairs are generated twice, to number the elements and to read them, so that few are in memory at once.
    """
    shapes = [(*a.shape[:2], b.shape[1]) for a, b in matrices().pairs]
    starts = np.cumsum([0, *map(math.prod, shapes)])
    numbered = [
        start + np.arange(math.prod(shape)).reshape(shape)
        for start, shape in zip(starts, shapes, strict=False)
    ]
    wanted, products = matrices().assemble(numbered).flat[places], {}
    for (a, b), (start, stop), shape in zip(matrices().pairs, pairwise(starts), shapes, strict=True):
        for number in wanted[(start <= wanted) & (wanted < stop)]:
            batch, row, column = np.unravel_index(number - start, shape)
            x, y = extended(a[batch, row]), extended(b[batch, column])
            # The two parts of a complex factor give a term each.
            products[number] = np.append(x.real * y, 1j * x.imag * y) if x.dtype.kind == "c" else x * y
    return [products[number] for number in wanted]
