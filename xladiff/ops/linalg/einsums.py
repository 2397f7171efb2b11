"""The contractions that are several products, or a product with its axes named by letters."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from string import ascii_lowercase

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.attributes import format_struct, struct_fields, unquote
from xladiff.ir.dimensions import DotDimensions, DotSide
from xladiff.ir.graph import Op, Value
from xladiff.ops.definition import NUMBER, OpDef, Role
from xladiff.ops.linalg.contractions import grouped
from xladiff.ops.linalg.dots import dot_terms
from xladiff.ops.linalg.products import Product, multiply
from xladiff.ops.sampling.factors import factor
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.step import Step


def _finish(step: Step, products: Sequence[Product], assemble: Callable[[list[Array]], Array]) -> Array:
    def assembled(field: str) -> Array:
        return assemble([np.broadcast_to(getattr(each, field), each.total.shape) for each in products])

    step.mark_all(assembled("mask"))
    if not step.op.result.type.element.is_inexact:
        return assembled("total")
    if step.model is not None:
        step.allow(assembled("limit"))
    return step.finish(assembled("total"))


def _einsum(step: Step, lhs: Array, rhs: Array) -> Array:
    config = unquote(step.op.attributes["einsum_config"]).replace(" ", "")
    labels = re.fullmatch(r"([a-zA-Z]*),([a-zA-Z]*)->([a-zA-Z]*)", config)
    if labels is None or any(len(set(each)) < len(each) for each in labels.groups()):
        raise Unsupported(f"the reference cannot evaluate the einsum {config}")
    left, right, out = labels.groups()
    if (len(left), len(right)) != (lhs.ndim, rhs.ndim) or not set(out) <= set(left + right):
        raise Unsupported(f"the einsum {config} does not fit its operands")
    sizes = dict(zip(left + right, lhs.shape + rhs.shape, strict=True))
    batch = [label for label in out if label in left and label in right]
    summed = [label for label in sizes if label not in out]

    def matrices(x: Array, own: str) -> Array:
        # A label that only the other operand sums over is an axis along which this one repeats.
        full = [label for label in summed if label not in own] + list(own)
        x = np.broadcast_to(x, [sizes[label] for label in full])
        return grouped(x, list(map(full.index, batch)), list(map(full.index, summed)))

    order = batch + [label for label in left + right if label in out and label not in batch]
    return _finish(
        step,
        [multiply(step, matrices(lhs, left), matrices(rhs, right))],
        lambda parts: (
            parts[0].reshape([sizes[label] for label in order]).transpose(list(map(order.index, out)))
        ),
    )


def _ragged_dot(step: Step, lhs: Array, rhs: Array, group_sizes: Array) -> Array:
    found, type = struct_fields(step.op, "ragged_dot_dimension_numbers"), step.op.result.type
    left, right = DotDimensions.of(step.op)
    (ragged,), sizes = found["lhs_ragged_dimensions"], group_sizes.astype(np.int64)
    if (
        sizes.ndim > 1
        or (sizes < 0).any()
        or sizes.sum() > lhs.shape[ragged]
        or not type.size
        or not sizes.size
    ):
        raise Unsupported(f"the reference takes one list of group sizes that fit, for {step.op.name}")
    # The group of each element of `lhs`. Those past the last group give zeros.
    groups = np.searchsorted(np.cumsum(sizes), np.arange(lhs.shape[ragged]), "right")
    groups = grouped(np.broadcast_to(groups.reshape(-1, *[1] * (lhs.ndim - ragged - 1)), lhs.shape), *left)
    a = grouped(lhs, *left)
    if ragged in left.contracting:
        b = grouped(rhs, *right)
        chosen = (groups[0, 0] == group for group in range(len(sizes)))
        products = [multiply(step, a[:, :, each], b[:, :, each]) for each in chosen]
        return _finish(step, products, lambda parts: np.stack(parts).reshape(type.shape))
    if ragged in left.batching:
        return _finish(
            step, [multiply(step, a, grouped(rhs, *right))], lambda parts: parts[0].reshape(type.shape)
        )
    (axis,), rows = found["rhs_group_dimensions"], groups[0, :, 0]
    used = [group for group in range(len(sizes)) if sizes[group]]
    products = [
        multiply(step, a[:, rows == group], grouped(rhs.take([group], axis), *right)) for group in used
    ]

    def by_rows(parts: list[Array]) -> Array:
        whole = np.zeros((*a.shape[:2], type.size // a[:, :, 0].size), parts[0].dtype if parts else np.uint8)
        for group, part in zip(used, parts, strict=True):
            whole[:, rows == group] = part
        return whole.reshape(type.shape)

    return _finish(step, products, by_rows) if used else np.zeros(type.shape, type.element.dtype)


def _einsum_terms(op: Op) -> int:
    given, _, result = op.attributes["einsum_config"].partition("->")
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


_products = partial(OpDef, role=Role.TRANSFORM, operands=2, least_rank=1)

OPS = [
    _products("einsum", NUMBER, _einsum, sample=_sample_einsum, terms=_einsum_terms),
    _products("chlo.ragged_dot", NUMBER, _ragged_dot, sample=_sample_ragged_dot, terms=dot_terms),
]
