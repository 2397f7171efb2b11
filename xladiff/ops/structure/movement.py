"""The ops that only arrange elements, and those that make them from nothing."""

from collections.abc import Sequence

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.attributes import integer, integers
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import alike
from xladiff.ops.step import Rule, Step


def numbers(array: Array) -> tuple[int, ...]:
    return tuple(int(number) for number in array.reshape(-1))


def pad(x: Array, fill: Array, low: Sequence[int], high: Sequence[int], interior: Sequence[int]) -> Array:
    if not any((*low, *high, *interior)):
        return x
    x, fill = alike([x, fill])
    shape, sources, targets = [], [], []
    for size, before, after, gap in zip(x.shape, low, high, interior, strict=True):
        stride = gap + 1
        length = max(0, before + size + max(size - 1, 0) * gap + after)
        first = max(0, -(before // stride))
        count = max(0, min(size, -((before - length) // stride)) - first)
        start = before + first * stride
        shape.append(length)
        sources.append(slice(first, first + count))
        targets.append(slice(start, start + count * stride, stride))
    result = np.empty(shape, x.dtype)
    result[...] = fill
    result[tuple(targets)] = x[tuple(sources)]
    return result


def _pad(step: Step, x: Array, fill: Array, *amounts: Array) -> Array:
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    listed = [numbers(amount) for amount in amounts] or [integers(step.op, name) for name in names]
    return _as_declared(step, pad(x, fill, *listed))


def _slice(step: Step, x: Array, *bounds: Array) -> Array:
    names = ("start_indices", "limit_indices", "strides")
    listed = [numbers(bound) for bound in bounds] or [integers(step.op, name) for name in names]
    return _as_declared(step, np.asarray(x[tuple(map(slice, *listed))]))


def _as_declared(step: Step, result: Array) -> Array:
    if result.shape != step.op.result.type.shape:
        raise Unsupported(f"the operands of {step.op.name} give a shape other than {step.op.result.type}")
    return result


def _shape(step: Step, stated: Sequence[Array]) -> tuple[int, ...]:
    """The shape of the result. The dynamic form of an op also states it in an operand."""
    shape = step.op.result.type.shape
    if stated and numbers(stated[0]) != shape:
        step.take(SpecFreedom.OPEN)
    return shape


def splat(scalar: Array, shape: tuple[int, ...]) -> Array:
    """`np.broadcast_to` for a scalar, in a fifth of its time."""
    view: Array = np.ndarray(shape, scalar.dtype, scalar, strides=(0,) * len(shape))
    view.flags.writeable = False
    return view


def _broadcast_in_dim(step: Step, x: Array, *stated: Array) -> Array:
    shape, dimensions = _shape(step, stated), integers(step.op, "broadcast_dimensions")
    if not x.ndim:
        return splat(x, shape)
    aligned = [1] * len(shape)
    for dimension, size in zip(dimensions, x.shape, strict=True):
        aligned[dimension] = size
    order = sorted(range(x.ndim), key=dimensions.__getitem__)
    return np.broadcast_to(x.transpose(order).reshape(aligned), shape)


def _iota(step: Step, *stated: Array) -> Array:
    shape, dimension = _shape(step, stated), integer(step.op, "iota_dimension")
    counts = np.arange(shape[dimension]).reshape(-1, *[1] * (len(shape) - dimension - 1))
    converted = convert(step, counts, step.op.result.type.element)
    step.masks = {at: np.broadcast_to(mask, shape) for at, mask in step.masks.items()}
    return np.broadcast_to(converted, shape)


def _window(shape: Sequence[int], sizes: Sequence[int], starts: Sequence[Array]) -> tuple[slice, ...]:
    clamped = (
        min(max(int(at), 0), whole - size) for at, whole, size in zip(starts, shape, sizes, strict=True)
    )
    return tuple(slice(start, start + size) for start, size in zip(clamped, sizes, strict=True))


def _dynamic_update_slice(step: Step, x: Array, update: Array, *starts: Array) -> Array:
    x, update = alike([x, update])
    result = x.copy()
    result[_window(x.shape, update.shape, starts)] = update
    return result


RULES: dict[str, Rule] = {
    "broadcast": lambda step, x: np.broadcast_to(x, step.op.result.type.shape),
    "broadcast_in_dim": _broadcast_in_dim,
    "concatenate": lambda step, *parts: np.concatenate(alike(parts), axis=integer(step.op, "dimension")),
    "constant": lambda step: step.op.literal,
    "dynamic_broadcast_in_dim": _broadcast_in_dim,
    "dynamic_iota": _iota,
    "dynamic_pad": _pad,
    "dynamic_reshape": lambda step, x, stated: x.reshape(_shape(step, [stated])),
    "dynamic_slice": lambda step, x, *starts: x[_window(x.shape, step.op.result.type.shape, starts)],
    "dynamic_update_slice": _dynamic_update_slice,
    "get_dimension_size": lambda step, x: np.int32(x.shape[integer(step.op, "dimension")]),
    "iota": _iota,
    "optimization_barrier": lambda step, *operands: list(operands),
    "pad": _pad,
    "partition_id": lambda step: np.uint32(0),
    "replica_id": lambda step: np.uint32(0),
    "real_dynamic_slice": _slice,
    "reshape": lambda step, x: x.reshape(step.op.result.type.shape),
    "reverse": lambda step, x: np.flip(x, integers(step.op, "dimensions")),
    "slice": _slice,
    "transpose": lambda step, x: x.transpose(integers(step.op, "permutation")),
}
