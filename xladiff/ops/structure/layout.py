"""The ops that rearrange or repeat the elements of one operand."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Op, Shape, Value, integers
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import ANY, OpDef, Role, expect, expect_axes, expect_integers, shaped
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step
from xladiff.ops.structure.slicing import as_ints


def stated_shape(step: Step, dynamic: Sequence[Array]) -> Shape:
    """The shape of the result. If a dynamic op gets another shape as an operand, its result is open."""
    shape = step.op.result.type.shape
    if dynamic and as_ints(dynamic[0]) != shape:
        step.mark(SpecFreedom.OPEN)
    return shape


def _splat(scalar: Array, shape: tuple[int, ...]) -> Array:
    """`np.broadcast_to` for a scalar, in a fifth of its time."""
    view: Array = np.ndarray(shape, scalar.dtype, scalar, strides=(0,) * len(shape))
    view.flags.writeable = False
    return view


def _broadcast_in_dim(step: Step, x: Array, *dynamic: Array) -> Array:
    shape, dimensions = stated_shape(step, dynamic), integers(step.op, "broadcast_dimensions")
    if not x.ndim:
        return _splat(x, shape)
    aligned = [1] * len(shape)
    for dimension, size in zip(dimensions, x.shape, strict=True):
        aligned[dimension] = size
    order = sorted(range(x.ndim), key=dimensions.__getitem__)
    return np.broadcast_to(x.transpose(order).reshape(aligned), shape)


def _reshape(step: Step, x: Array, *dynamic: Array) -> Array:
    return x.reshape(stated_shape(step, dynamic))


def _reshaped(op: Op) -> Shape:
    result = op.result.type
    expect(op, result.size == op.operands[0].type.size, f"as many elements as {result}")
    expect_integers(op, op.operands[1:], [len(result.shape)])
    return result.shape


def _broadcast_shape(op: Op) -> Shape:
    sizes, shape = op.operands[0].type.shape, op.result.type.shape
    axes = integers(op, "broadcast_dimensions")
    expect_axes(op, axes, len(shape))
    expect(op, len(axes) == len(sizes), "an axis of the result for each of its own")
    pairs = zip(sizes, axes, strict=True)
    expect(op, all(size in (1, shape[axis]) for size, axis in pairs), f"sizes that broadcast to {shape}")
    expect_integers(op, op.operands[1:], [len(shape)])
    return shape


def _transposed_shape(op: Op) -> list[int]:
    shape, order = op.operands[0].type.shape, integers(op, "permutation")
    expect(op, sorted(order) == list(range(len(shape))), "a permutation of its axes")
    return [shape[axis] for axis in order]


def _reversed_shape(op: Op) -> Shape:
    shape = op.operands[0].type.shape
    expect_axes(op, integers(op, "dimensions"), len(shape))
    return shape


def _sample_reverse(s: Sampler, kind: str, x: Value) -> Value:
    axes = s.rng.shuffled(range(len(x.type.shape)))
    return s.emit(kind, [x], {"dimensions": axes[: s.rng.between(1, len(axes))]})


def _sample_transpose(s: Sampler, kind: str, x: Value) -> Value:
    order = s.rng.shuffled(range(len(x.type.shape)))
    if order == sorted(order) and not s.unusual():
        order.reverse()
    return s.emit(kind, [x], {"permutation": order})


def _sample_reshape(s: Sampler, kind: str, x: Value) -> Value:
    shape = list(x.type.shape)
    for _ in range(s.rng.between(1, 2)):
        shape = _regrouped(s, shape)
    return s.emit_sized(kind, [x], {}, type=TensorType(tuple(shape), x.type.element))


def _regrouped(s: Sampler, shape: list[int]) -> list[int]:
    way, at = (
        s.rng.choice(("merge", "split", "split", "squeeze", "shuffle")),
        s.rng.between(0, max(len(shape) - 1, 0)),
    )
    if way == "merge" or len(shape) > 7:
        return [*shape[:at], math.prod(shape[at : at + 2]), *shape[at + 2 :]]
    if way == "squeeze" and 1 in shape:
        return [size for size in shape if size != 1]
    if way == "shuffle" or not shape:
        return s.rng.shuffled(shape or [1])
    factor = s.rng.choice([divisor for divisor in range(1, 17) if shape[at] % divisor == 0])
    return [*shape[:at], *s.rng.shuffled([factor, shape[at] // factor]), *shape[at + 1 :]]


def _sample_broadcast_in_dim(s: Sampler, kind: str, x: Value) -> Value:
    rank = len(x.type.shape)
    shape = [s.size() for _ in range(min(rank + s.rng.choice((0, 1, 1, 1, 2)), max(rank, 5)))]
    axes = s.rng.shuffled(range(len(shape)))[:rank]
    if not s.unusual():
        axes.sort()
    for axis, size in zip(axes, x.type.shape, strict=True):
        if size != 1 or s.rng.chance(0.4):
            shape[axis] = size
    type = TensorType(tuple(shape), x.type.element)
    return s.emit_sized(kind, [x], {}, {"broadcast_dimensions": axes}, type)


_rearranging = partial(OpDef, role=Role.REARRANGING, operands=1, rounds=False)
_reshaping = partial(_rearranging, value=_reshape, types=shaped(_reshaped), sample=_sample_reshape)
_broadcasting = partial(
    _rearranging, value=_broadcast_in_dim, types=shaped(_broadcast_shape), sample=_sample_broadcast_in_dim
)

OPS = [
    _reshaping("reshape"),
    _reshaping("dynamic_reshape", role=Role.COPYING, static_form="reshape"),
    _broadcasting("broadcast_in_dim"),
    _broadcasting("dynamic_broadcast_in_dim", role=Role.COPYING, static_form="broadcast_in_dim"),
    _rearranging(
        "broadcast",
        ANY,
        lambda step, x: np.broadcast_to(x, step.op.result.type.shape),
        types=shaped(lambda op: integers(op, "broadcast_sizes") + op.operands[0].type.shape),
        sample=lambda s, kind, x: s.emit(kind, [x], {"broadcast_sizes": [s.size()]}),
    ),
    _rearranging(
        "transpose",
        ANY,
        lambda step, x: x.transpose(integers(step.op, "permutation")),
        types=shaped(_transposed_shape),
        sample=_sample_transpose,
        least_rank=2,
    ),
    _rearranging(
        "reverse",
        ANY,
        lambda step, x: np.flip(x, integers(step.op, "dimensions")),
        types=shaped(_reversed_shape),
        sample=_sample_reverse,
        least_rank=1,
    ),
]
