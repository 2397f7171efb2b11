"""Ops that arrange elements."""

import math

from xladiff.base.values.types import TensorType, element_named
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.operands import converted, index, padded, partner, sliced, some, stated
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected


def _extent(b: Builder, size: int) -> int:
    """How much of a dimension to take: often all, or nearly all, so that chains do not dwindle at once."""
    if size == 0 or b.rng.chance(0.03 * b.style.oddity):
        return 0
    return b.rng.choice(
        (size, size, max(size - 1, 1), (size + 1) // 2, b.rng.between(1, size), b.rng.between(1, size))
    )


def slice_(b: Builder, kind: str, x: Value) -> Value:
    starts, limits = [], []
    for size in x.type.shape:
        extent = _extent(b, size)
        starts.append(b.rng.choice((0, size - extent, b.rng.between(0, size - extent))))
        limits.append(starts[-1] + extent)
    return sliced(b, x, starts, limits, [b.rng.between(2, 3) if b.odd() else 1 for _ in starts], kind)


def dynamic_slice(b: Builder, kind: str, x: Value) -> Value:
    sizes = [_extent(b, size) for size in x.type.shape]
    starts = [index(b, whole - size) for whole, size in zip(x.type.shape, sizes, strict=True)]
    return b.emit(kind, [x, *starts], sizes, slice_sizes=i64_array(sizes))


def _fits_in(part: TensorType, whole: TensorType) -> bool:
    alike = part.element is whole.element and len(part.shape) == len(whole.shape)
    return alike and part != whole and all(a <= b for a, b in zip(part.shape, whole.shape, strict=True))


def dynamic_update_slice(b: Builder, kind: str, x: Value) -> Value:
    larger = [value for value in b.pool if _fits_in(x.type, value.type)]
    smaller = [value for value in b.pool if _fits_in(value.type, x.type)]
    if larger and b.rng.chance(0.6):
        x, update = b.rng.choice(larger), x
    elif smaller and b.rng.chance(0.4):
        update = b.rng.choice(smaller)
    else:
        update = some(b, TensorType(tuple(_extent(b, size) for size in x.type.shape), x.type.element))
    return updated(b, x, update)


def updated(b: Builder, x: Value, update: Value) -> Value:
    starts = [index(b, whole - size) for whole, size in zip(x.type.shape, update.type.shape, strict=True)]
    return b.emit("dynamic_update_slice", [x, update, *starts])


def overwritten(b: Builder, x: Value, update: Value) -> Value | None:
    return updated(b, x, update) if _fits_in(update.type, x.type) else None


def pad(b: Builder, kind: str, x: Value) -> Value:
    def edge() -> int:
        return b.rng.choice((-1, -2, -b.size(), b.size())) if b.odd() else b.rng.choice((0, 0, 1, 1, 2, 3))

    rank = len(x.type.shape)
    padding = [
        (edge(), edge(), b.rng.between(1, 2) if b.odd() else 0) if b.rng.chance(1.5 / rank) else (0, 0, 0)
        for _ in range(rank)
    ]
    low, high, interior = zip(*padding, strict=True)
    return padded(b, x, low, high, interior, kind)


def concatenate(b: Builder, kind: str, x: Value) -> Value:
    axis = b.rng.between(0, len(x.type.shape) - 1)
    before, after = x.type.shape[:axis], x.type.shape[axis + 1 :]
    parts = [x]
    for _ in range(b.rng.choice((1, 1, 1, 2, 3))):
        size = b.rng.choice((1, b.size(), _extent(b, x.type.shape[axis])))
        other = TensorType((*before, size, *after), x.type.element)
        parts.append(partner(b, x) if b.rng.chance(0.4) else some(b, other))
    shape = (*before, sum(part.type.shape[axis] for part in parts), *after)
    return b.emit(kind, b.rng.shuffled(parts), shape, dimension=i64(axis))


def rotate(b: Builder, kind: str, x: Value) -> Value:
    """`roll`, or padding that wraps around. The partitioner matches both."""
    shape = x.type.shape
    axis = b.rng.between(0, len(shape) - 1)
    if shape[axis] < 2:
        raise Rejected

    def part(start: int, limit: int) -> Value:
        starts = [start * (at == axis) for at in range(len(shape))]
        return sliced(b, x, starts, (*shape[:axis], limit, *shape[axis + 1 :]), [1] * len(shape))

    cut, other = (b.rng.between(1, shape[axis] - 1) for _ in range(2))
    parts = [part(cut, shape[axis]), *([x, part(0, other)] if b.rng.chance(0.5) else [part(0, cut)])]
    size = sum(each.type.shape[axis] for each in parts)
    return b.emit(kind, parts, (*shape[:axis], size, *shape[axis + 1 :]), dimension=i64(axis))


def reverse(b: Builder, kind: str, x: Value) -> Value:
    axes = b.rng.shuffled(range(len(x.type.shape)))
    return b.emit(kind, [x], dimensions=i64_array(axes[: b.rng.between(1, len(axes))]))


def transpose(b: Builder, kind: str, x: Value) -> Value:
    order = b.rng.shuffled(range(len(x.type.shape)))
    if order == sorted(order) and not b.odd():
        order.reverse()
    return b.emit(kind, [x], [x.type.shape[axis] for axis in order], permutation=i64_array(order))


def reshape(b: Builder, kind: str, x: Value) -> Value:
    shape = list(x.type.shape)
    for _ in range(b.rng.between(1, 2)):
        shape = _regrouped(b, shape)
    return b.emit(kind, [x] if kind == "reshape" else [x, stated(b, shape)], shape)


def _regrouped(b: Builder, shape: list[int]) -> list[int]:
    way, at = (
        b.rng.choice(("merge", "split", "split", "squeeze", "shuffle")),
        b.rng.between(0, max(len(shape) - 1, 0)),
    )
    if way == "merge" or len(shape) > 7:
        return [*shape[:at], math.prod(shape[at : at + 2]), *shape[at + 2 :]]
    if way == "squeeze" and 1 in shape:
        return [size for size in shape if size != 1]
    if way == "shuffle" or not shape:
        return b.rng.shuffled(shape or [1])
    factor = b.rng.choice([divisor for divisor in range(1, 17) if shape[at] % divisor == 0])
    return [*shape[:at], *b.rng.shuffled([factor, shape[at] // factor]), *shape[at + 1 :]]


def broadcast_in_dim(b: Builder, kind: str, x: Value) -> Value:
    rank = len(x.type.shape)
    shape = [b.size() for _ in range(min(rank + b.rng.choice((0, 1, 1, 1, 2)), max(rank, 5)))]
    axes = b.rng.shuffled(range(len(shape)))[:rank]
    if not b.odd():
        axes.sort()
    for axis, size in zip(axes, x.type.shape, strict=True):
        if size != 1 or b.rng.chance(0.4):
            shape[axis] = size
    operands = [x] if kind == "broadcast_in_dim" else [x, stated(b, shape)]
    return b.emit(kind, operands, shape, broadcast_dimensions=i64_array(axes))


def broadcast(b: Builder, kind: str, x: Value) -> Value:
    size = b.size()
    return b.emit(kind, [x], (size, *x.type.shape), broadcast_sizes=i64_array([size]))


def iota(b: Builder, kind: str, x: Value) -> Value:
    shape = x.type.shape
    operands = [] if kind == "iota" else [stated(b, shape)]
    return b.emit(kind, operands, shape, x.type.element, iota_dimension=i64(b.rng.between(0, len(shape) - 1)))


def get_dimension_size(b: Builder, kind: str, x: Value) -> Value:
    size = b.emit(kind, [x], (), element_named("i32"), dimension=i64(b.rng.between(0, len(x.type.shape) - 1)))
    b.indices.append(converted(b, size, b.style.index_element))
    return size
