"""einsum and chlo.ragged_dot, whose products are not those of one plain dot."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import (
    DotDimensions,
    DotSide,
    Op,
    Value,
    computed_once,
    format_struct,
    string,
    struct_fields,
    with_sizes,
)
from xladiff.ops.linalg.contractions import Matrices, grouped, sum_of_products
from xladiff.ops.linalg.dots import dot_shape, dot_terms
from xladiff.ops.op_def import NUMBER, Role, expect
from xladiff.ops.sampling.factors import factor
from xladiff.ops.sampling.sampler import Rejected, Sampler


class _Labels(NamedTuple):
    """The letter of each axis of an einsum's operands and result."""

    lhs: str
    rhs: str
    result: str
    sizes: Mapping[str, int]


@computed_once
def _labels(op: Op) -> _Labels:
    config = string(op, "einsum_config").replace(" ", "")
    found = re.fullmatch(r"([a-zA-Z]*),([a-zA-Z]*)->([a-zA-Z]*)", config)
    if found is None or any(len(set(labels)) < len(labels) for labels in found.groups()):
        raise Unsupported(f"the reference cannot evaluate the einsum {config}")
    lhs, rhs, result = found.groups()
    left, right = (value.type.shape for value in op.operands)
    if (len(lhs), len(rhs)) != (len(left), len(right)) or not set(result) <= set(lhs + rhs):
        raise Unsupported(f"the einsum {config} does not fit its operands")
    return _Labels(lhs, rhs, result, dict(zip(lhs + rhs, left + right, strict=True)))


def _einsum_matrices(op: Op, lhs: Array, rhs: Array) -> Matrices:
    left, right, out, sizes = _labels(op)
    batch = [label for label in out if label in left and label in right]
    summed = [label for label in sizes if label not in out]
    order = batch + [label for label in left + right if label in out and label not in batch]

    def matrices(x: Array, own: str) -> Array:
        # A label that only the other operand sums over is an axis along which this one repeats.
        full = [label for label in summed if label not in own] + list(own)
        x = np.broadcast_to(x, [sizes[label] for label in full])
        return grouped(x, list(map(full.index, batch)), list(map(full.index, summed)))

    def assemble(parts: Sequence[Array]) -> Array:
        return parts[0].reshape([sizes[label] for label in order]).transpose(list(map(order.index, out)))

    return Matrices([(matrices(lhs, left), matrices(rhs, right))], assemble)


def _einsum_types(op: Op) -> list[TensorType]:
    left, _, out, sizes = _labels(op)
    is_paired = tuple(sizes[label] for label in left) == op.operands[0].type.shape
    expect(op, is_paired, "equal sizes for the axes of one label")
    return [TensorType(tuple(sizes[label] for label in out), op.result.type.element)]


def _ragged_axes(op: Op) -> tuple[int, Sequence[int]]:
    """The ragged axis of the lhs, and the axis of the rhs that runs over the groups, if it has one."""
    found = struct_fields(op, "ragged_dot_dimension_numbers")
    return found["lhs_ragged_dimensions"][0], found.get("rhs_group_dimensions", ())


def _ragged_matrices(op: Op, lhs: Array, rhs: Array, group_sizes: Array) -> Matrices:
    type, (left, right) = op.result.type, DotDimensions.of(op)
    ragged, group_axes = _ragged_axes(op)
    sizes = group_sizes.astype(np.int64)
    fit = sizes.ndim == 1 and (sizes >= 0).all() and sizes.sum() <= lhs.shape[ragged]
    if not fit:
        raise Unsupported(f"the reference takes one list of group sizes that fit, for {op.name}")
    if not lhs.size or not (sizes.any() or ragged in left.batching):
        no_terms = np.empty((1, type.size, 0), lhs.dtype), np.empty((1, 1, 0), rhs.dtype)
        return Matrices([no_terms], lambda parts: parts[0].reshape(type.shape))
    # The group of each element of `lhs`. Those past the last group give zeros.
    groups = np.searchsorted(np.cumsum(sizes), np.arange(lhs.shape[ragged]), "right")
    groups = grouped(np.broadcast_to(groups.reshape(-1, *[1] * (lhs.ndim - ragged - 1)), lhs.shape), *left)
    a = grouped(lhs, *left)

    def stacked(parts: Sequence[Array]) -> Array:
        return np.stack(parts).reshape(type.shape)

    if ragged in left.contracting:
        b = grouped(rhs, *right)
        members = (groups[0, 0] == group for group in range(len(sizes)))
        return Matrices([(a[:, :, terms], b[:, :, terms]) for terms in members], stacked)
    if ragged in left.batching:
        return Matrices([(a, grouped(rhs, *right))], stacked)
    rows, used = groups[0, :, 0], np.flatnonzero(sizes)
    pairs = [(a[:, rows == group], grouped(rhs.take([group], group_axes[0]), *right)) for group in used]

    def by_rows(parts: Sequence[Array]) -> Array:
        whole = np.zeros((*a.shape[:2], parts[0].shape[2]), parts[0].dtype)
        for group, part in zip(used, parts, strict=True):
            whole[:, rows == group] = part
        return whole.reshape(type.shape)

    return Matrices(pairs, by_rows)


def _ragged_dot_types(op: Op) -> list[TensorType]:
    (left, right), shape = DotDimensions.of(op), dot_shape(op)
    ragged, group_axes = _ragged_axes(op)
    rhs, sizes = (value.type for value in op.operands[1:])
    expect(op, sizes.element.is_integer and sizes.shape, "a list of integers as its group sizes")
    if ragged in left.contracting:
        shape = (sizes.shape[-1], *shape)
    for axis in group_axes:
        expect(op, rhs.shape[axis] == sizes.shape[-1], "a matrix for each group")
        later_free = [
            at for at in range(axis, len(rhs.shape)) if at not in (*right.batching, *right.contracting)
        ]
        shape = with_sizes(shape, len(shape) - len(later_free))
    return [TensorType(shape, op.result.type.element)]


def _einsum_terms(op: Op) -> int:
    """This does not use `_labels`, because the cost estimate must also handle einsums that it refuses."""
    given, _, result = string(op, "einsum_config").partition("->")
    axes = op.operands[0].type.shape + op.operands[1].type.shape
    sizes = dict(zip(filter(str.isalpha, given), axes, strict=False))
    return math.prod(size for label, size in sizes.items() if label not in result)


def _sample_einsum(s: Sampler, kind: str, x: Value) -> Value:
    element, left = x.type.element, ascii_lowercase[: len(x.type.shape)]
    sizes, summed = dict(zip(left, x.type.shape, strict=True), z=s.size()), s.rng.choice(left)
    batch = s.rng.subset(left.replace(summed, ""), s.style.unusual)
    right, result = s.rng.shuffled([*batch, summed, "z"]), s.rng.shuffled(left.replace(summed, "") + "z")
    operands = [x, factor(s, [sizes[label] for label in right], element, element)]
    config = f'"{left},{"".join(right)}->{"".join(result)}"'
    return s.emit(kind, operands, {"einsum_config": config}, shape=[sizes[label] for label in result])


def _sample_ragged_dot(s: Sampler, kind: str, x: Value) -> Value:
    """Groups of rows, each with a matrix of its own. A group may be empty."""
    element, depth, columns = x.type.element, x.type.shape[-1], s.size()
    x = s.reshape(x, (rows := math.prod(x.type.shape[:-1]), depth))
    if not x.type.size * columns:
        raise Rejected
    ends = sorted(s.rng.between(0, rows) for _ in range(s.rng.between(1, 3)))
    groups = np.diff([0, *ends, rows]).astype(np.int32)
    numbers = DotDimensions(DotSide((), [1]), DotSide((), [1])).fields
    numbers |= {"lhs_ragged_dimensions": [0], "rhs_group_dimensions": [0]}
    operands = [x, factor(s, (len(groups), depth, columns), element, element), s.leaf(groups)]
    attributes = {"ragged_dot_dimension_numbers": format_struct("chlo.ragged_dot", numbers)}
    return s.emit(kind, operands, attributes, shape=(rows, columns))


_products = partial(sum_of_products, element_kinds=NUMBER, role=Role.TRANSFORM, least_rank=1)

OPS = [
    _products("einsum", _einsum_matrices, types=_einsum_types, sample=_sample_einsum, terms=_einsum_terms),
    _products(
        "chlo.ragged_dot",
        _ragged_matrices,
        types=_ragged_dot_types,
        sample=_sample_ragged_dot,
        terms=dot_terms,
    ),
]
