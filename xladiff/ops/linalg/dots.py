"""dot and dot_general."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import DotDimensions, DotSide, Op, Shape, Value
from xladiff.ops.linalg.contractions import PIECE, Matrices, concatenated, contraction, grouped
from xladiff.ops.linalg.products import multiply
from xladiff.ops.op_def import expect, expect_axes
from xladiff.ops.precision import widen
from xladiff.ops.registry import definition
from xladiff.ops.sampling.factors import accumulator, factor
from xladiff.ops.sampling.operands import fit
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step

_MOST_AXES = 8


def _sides(op: Op, lhs: Array, rhs: Array, *extra: Array) -> list[Array]:
    if extra:
        raise Unsupported(f"the reference cannot evaluate a {op.name} with block scaling or sparsity")
    return [grouped(x, *side) for x, side in zip((lhs, rhs), DotDimensions.of(op), strict=True)]


def _cuts(x: Array) -> Iterator[Array]:
    rows = max(256, PIECE // max(1, x.shape[0] * x.shape[2]))
    return (x[:, start : start + rows] for start in range(0, x.shape[1], rows))


def matrices(op: Op, *operands: Array) -> Matrices:
    """The dot as matrix products, with its larger operand cut into pieces."""
    a, b = _sides(op, *operands)
    if a.size >= b.size:
        axis, pairs = 1, ((cut, b) for cut in _cuts(a))
    else:
        axis, pairs = 2, ((a, cut) for cut in _cuts(b))
    return Matrices(pairs, lambda parts: concatenated(parts, axis).reshape(op.result.type.shape))


def contract_together(step: Step, runs: Sequence[Sequence[Array]]) -> list[Array] | None:
    """Compute a float dot for several runs that share its larger operand, which is then read once.

    Returns each run's result, or None if the op is not such a dot.
    """
    op = step.op
    if not definition(op).is_dot or op.result.type.element.kind != "float":
        return None
    shared = int(runs[0][1].size > runs[0][0].size)
    weights = runs[0][shared]
    if not 0 < op.result.type.size < weights.size or any(
        operands[shared] is not weights for operands in runs
    ):
        return None
    sides = [_sides(op, *operands) for operands in runs]
    stacked = np.concatenate([widen(pair[1 - shared]) for pair in sides], 1)
    parts = []
    for cut in _cuts(sides[0][shared]):
        product = multiply(step, stacked, cut) if shared else multiply(step, cut, stacked)
        parts.append(np.split(product.total, len(runs), 2 - shared))
    wholes = (np.concatenate(pieces, 1 + shared) for pieces in zip(*parts, strict=True))
    return [step.finish(whole.real.reshape(op.result.type.shape)) for whole in wholes]


def dot_shape(op: Op) -> Shape:
    """The batch sizes, then the free sizes of each operand. Raises `IllTyped` if paired axes differ."""
    lhs, rhs = DotDimensions.of(op)
    left, right = (value.type.shape for value in op.operands[:2])
    expect_axes(op, [*lhs.batching, *lhs.contracting], len(left))
    expect_axes(op, [*rhs.batching, *rhs.contracting], len(right))
    for ours, theirs in zip(lhs, rhs, strict=True):
        expect(op, [left[at] for at in ours] == [right[at] for at in theirs], "paired axes of equal sizes")
    return (*(left[axis] for axis in lhs.batching), *lhs.free_sizes(left), *rhs.free_sizes(right))


def _types(op: Op) -> list[TensorType]:
    if op.kind == "dot":
        expect(op, all(len(value.type.shape) in (1, 2) for value in op.operands), "vectors or matrices")
    return [TensorType(dot_shape(op), op.result.type.element)]


def dot_terms(op: Op) -> int:
    return math.prod(op.operands[0].type.shape[axis] for axis in DotDimensions.of(op).lhs.contracting)


def _sample_dot(s: Sampler, kind: str, x: Value) -> Value:
    *rows, depth = x.type.shape
    if len(rows) > 1:
        rows = [math.prod(rows)]
        x = fit(s, x, TensorType((*rows, depth), x.type.element))
    columns = [s.size()] if s.rng.chance(0.7) else []
    total = accumulator(s, x.type.element)
    return s.emit(kind, [x, factor(s, [depth, *columns], x.type.element, total)], element=total)


def _sample_dot_general(s: Sampler, kind: str, x: Value) -> Value:
    rng, shape, total = s.rng, x.type.shape, accumulator(s, x.type.element)
    axes = rng.shuffled(range(len(shape)))
    contracted = axes[: rng.choice((1, 1, 1, 1, 2, 2, 0))]
    batch = rng.subset(axes[len(contracted) :], 0.3)
    if rng.chance(0.1):
        y, places = x, batch + contracted
    else:
        sizes = [shape[axis] for axis in batch + contracted] + [
            s.size() for _ in range(rng.choice((0, 1, 1, 1, 2)))
        ]
        places = rng.shuffled(range(len(sizes))) if rng.chance(0.6) else list(range(len(sizes)))
        y = factor(s, [sizes[places.index(at)] for at in range(len(sizes))], x.type.element, total)
    of_y = DotSide(places[: len(batch)], places[len(batch) : len(batch) + len(contracted)])
    order = -1 if rng.chance(0.4) else 1
    dimensions = DotDimensions(*[DotSide(batch, contracted), of_y][::order])
    if len(shape) - len(contracted) + len(of_y.free_sizes(y.type.shape)) > _MOST_AXES:
        raise Rejected
    return s.emit(kind, [x, y][::order], dimensions.attributes, element=total)


_dot = partial(contraction, matrices=matrices, types=_types, terms=dot_terms, is_dot=True)

OPS = [
    _dot("dot", sample=_sample_dot, least_rank=1),
    _dot("dot_general", sample=_sample_dot_general),
]
