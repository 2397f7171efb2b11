"""What all devices hold for one value, as a single tensor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Value
from xladiff.sharding.unsharding.stack_builder import StackBuilder

# For each device, its row of a stack. None where all devices hold the same, and there is no stacking axis.
Rows = Array | None


@dataclass(frozen=True, eq=False)
class Stack:
    """Devices that are known to hold the same value share a row, so that it is computed only once."""

    value: Value
    rows: Rows = None

    @property
    def type(self) -> TensorType:
        """The value's type on one device."""
        type = self.value.type
        return type if self.rows is None else TensorType(type.shape[1:], type.element)


def height(rows: Rows) -> int:
    """The number of rows."""
    return 1 if rows is None else int(rows.max()) + 1


def stacked_value(value: Value, rows: Rows) -> Value:
    """A new value for a stack of `value` with these rows, or `value` itself if there are none."""
    return value if rows is None else Value(TensorType((height(rows), *value.type.shape), value.type.element))


def equivalence_classes(*keys: Array) -> Array:
    """Numbers from 0 that are equal where all the keys are."""
    return np.unique(np.stack(keys, axis=1), axis=0, return_inverse=True)[1].reshape(-1)


def common_rows(all_rows: Iterable[Rows]) -> Rows:
    """Rows that tell two devices apart if any of the given ones do. One of those is reused if it can be."""
    given = list({id(rows): rows for rows in all_rows if rows is not None}.values())
    if not given:
        return None
    finest = equivalence_classes(*given)
    if height(finest) == 1:
        return None
    return next((rows for rows in given if len(np.unique(rows)) == height(rows) == height(finest)), finest)


def aligned(build: StackBuilder, stack: Stack, rows: Rows) -> Value:
    """The stack's tensor rearranged to `rows`. Devices that share a new row must share an old one."""
    shape = stack.type.shape
    if stack.rows is None:
        if rows is None:
            return stack.value
        return build.broadcast(stack.value, (height(rows), *shape), range(1, len(shape) + 1))
    if rows is None:
        return build.reshape(build.take(stack.value, stack.rows[:1]), shape)
    sources = np.zeros(height(rows), int)
    sources[rows] = stack.rows
    return build.take(stack.value, sources)


def with_stack_axis(build: StackBuilder, stack: Stack, devices: int) -> tuple[Value, Array]:
    """The stack's tensor and rows, with a leading axis even if all devices hold the same."""
    if stack.rows is None:
        return build.reshape(stack.value, (1, *stack.type.shape)), np.zeros(devices, int)
    return stack.value, stack.rows


def as_stack(build: StackBuilder, value: Value, rows: Array) -> Stack:
    """The inverse of `with_stack_axis`: the leading axis is dropped if all devices have one row."""
    return Stack(value, rows) if (rows != rows[0]).any() else Stack(aligned(build, Stack(value, rows), None))


def distinct_groups(build: StackBuilder, value: Value, sources: Array) -> tuple[Value, Array]:
    """Gather the rows that each distinct line of `sources` lists. Also returns each line's group."""
    lines, which = np.unique(sources, axis=0, return_inverse=True)
    return build.take(value, lines.reshape(-1)), which.reshape(-1)


def split(build: StackBuilder, value: Value, counts: Sequence[int]) -> Value:
    """Cut each row into shards, which take its place in row-major order. The last ones are padded."""
    rows, *whole = value.type.shape
    shard = [-(-size // count) for size, count in zip(whole, counts, strict=True)]
    value = build.padded(value, (rows, *(size * count for size, count in zip(shard, counts, strict=True))))
    axes = [(count, size) if count > 1 else (size,) for count, size in zip(counts, shard, strict=True)]
    is_count = [False, *(len(pair) == 2 and not place for pair in axes for place in range(len(pair)))]
    value = build.reshape(value, (rows, *(size for pair in axes for size in pair)))
    order = [0, *sorted(range(1, len(is_count)), key=lambda axis: not is_count[axis])]
    return build.reshape(build.transpose(value, order), (rows * math.prod(counts), *shard))


def joined(build: StackBuilder, value: Value, counts: Sequence[int]) -> Value:
    """The inverse of `split`, but for its padding."""
    rows, shard = value.type.shape[0] // math.prod(counts), value.type.shape[1:]
    cut = [axis for axis, count in enumerate(counts) if count > 1]
    value = build.reshape(value, (rows, *(counts[axis] for axis in cut), *shard))
    order = [0]
    for axis in range(len(shard)):
        if axis in cut:
            order.append(1 + cut.index(axis))
        order.append(1 + len(cut) + axis)
    whole = (size * count for size, count in zip(shard, counts, strict=True))
    return build.reshape(build.transpose(value, order), (rows, *whole))
