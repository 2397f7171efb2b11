"""The contractions that are several products, or a product with its axes named by letters."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.attributes import fields, unquote
from xladiff.ir.dimensions import DotDimensions
from xladiff.ops.linalg.contractions import grouped
from xladiff.ops.linalg.products import Product, multiply
from xladiff.ops.step import Rule, Step


def _finish(step: Step, products: Sequence[Product], assemble: Callable[[list[Array]], Array]) -> Array:
    def assembled(field: str) -> Array:
        return assemble([np.broadcast_to(getattr(each, field), each.total.shape) for each in products])

    step.take_all(assembled("mask"))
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
    found, type = fields(step.op, "ragged_dot_dimension_numbers"), step.op.result.type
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


RULES: dict[str, Rule] = {"chlo.ragged_dot": _ragged_dot, "einsum": _einsum}
