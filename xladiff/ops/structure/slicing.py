"""The ops that cut, pad, join and overwrite tensors."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import (
    Op,
    Padding,
    Shape,
    Value,
    integers,
    main_axis,
    padded_shape,
    slice_bounds,
    slice_ranges,
    with_sizes,
)
from xladiff.ops.op_def import ANY, OpDef, Role, expect, expect_integers, shaped
from xladiff.ops.precision import in_common_dtype
from xladiff.ops.sampling.operands import padded, partner, some, start_index
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step


def as_ints(array: Array) -> tuple[int, ...]:
    """The elements of an operand that holds sizes or indices."""
    return tuple(int(number) for number in array.reshape(-1))


def pad(x: Array, fill: Array, low: Sequence[int], high: Sequence[int], interior: Sequence[int]) -> Array:
    """StableHLO's `pad` on arrays. Negative amounts crop."""
    if not any((*low, *high, *interior)):
        return x
    x, fill = in_common_dtype([x, fill])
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


def _pad(step: Step, x: Array, fill: Array, *dynamic: Array) -> Array:
    amounts = Padding(*map(as_ints, dynamic)) if dynamic else Padding.of(step.op)
    if dynamic:
        _require(step, min(amounts.interior, default=0) >= 0)
        _require(step, padded_shape(x.shape, *amounts) == step.op.result.type.shape)
    return pad(x, fill, *amounts)


def _slice(step: Step, x: Array, *dynamic: Array) -> Array:
    if not dynamic:
        return np.asarray(x[tuple(slice(cut.start, cut.stop, cut.step) for cut in slice_ranges(step.op))])
    cuts = tuple(map(slice, *map(as_ints, dynamic)))
    pairs = zip(cuts, x.shape, strict=True)
    _require(step, all(0 <= cut.start <= cut.stop <= size and cut.step > 0 for cut, size in pairs))
    _require(step, x[cuts].shape == step.op.result.type.shape)
    return np.asarray(x[cuts])


def _require(step: Step, fits: bool) -> None:
    if not fits:
        raise Unsupported(f"the operands of {step.op.name} do not give a {step.op.result.type}")


def _clamped_window(shape: Sequence[int], sizes: Sequence[int], starts: Sequence[Array]) -> tuple[slice, ...]:
    clamped = (
        min(max(int(at), 0), whole - size) for at, whole, size in zip(starts, shape, sizes, strict=True)
    )
    return tuple(slice(start, start + size) for start, size in zip(clamped, sizes, strict=True))


def _dynamic_update_slice(step: Step, x: Array, update: Array, *starts: Array) -> Array:
    x, update = in_common_dtype([x, update])
    result = x.copy()
    result[_clamped_window(x.shape, update.shape, starts)] = update
    return result


def _pad_shape(op: Op) -> Shape:
    x, fill, *dynamic = (value.type for value in op.operands)
    expect(op, fill == TensorType((), x.element), "a scalar of its element type to pad with")
    if dynamic:
        return _dynamic_shape(op)
    expect(op, len(Padding.of(op).low) == len(x.shape), "amounts for each axis")
    shape = padded_shape(x.shape, *Padding.of(op))
    expect(op, min(shape, default=0) >= 0, "to crop no more than there is")
    return shape


def _slice_shape(op: Op) -> Sequence[int]:
    if len(op.operands) > 1:
        return _dynamic_shape(op)
    cuts, shape = slice_ranges(op), op.operands[0].type.shape
    expect(op, len(cuts) == len(shape), "bounds for each axis")
    pairs = zip(cuts, shape, strict=True)
    expect(op, all(0 <= cut.start <= cut.stop <= size for cut, size in pairs), "bounds within its operand")
    return list(map(len, cuts))


def _concatenated_shape(op: Op) -> Shape:
    axis, types = main_axis(op), [value.type for value in op.operands]
    others = {(with_sizes(type.shape, axis), type.element) for type in types}
    expect(op, len(others) == 1, "operands that differ only along its dimension")
    return with_sizes(types[0].shape, axis, sum(type.shape[axis] for type in types))


def _dynamic_slice_shape(op: Op) -> Shape:
    x, sizes = op.operands[0].type, integers(op, "slice_sizes")
    _expect_window(op, TensorType(sizes, x.element), op.operands[1:])
    return sizes


def _updated_shape(op: Op) -> Shape:
    _expect_window(op, op.operands[1].type, op.operands[2:])
    return op.operands[0].type.shape


def _expect_window(op: Op, window: TensorType, starts: Sequence[Value]) -> None:
    x = op.operands[0].type
    expect(op, window == x or is_part_of(window, x), f"an operand in which {window} fits")
    expect(op, len(starts) == len(x.shape), "a start index for each axis")
    expect(op, len({start.type for start in starts}) <= 1, "start indices of one type")
    expect_integers(op, starts, ())


def _dynamic_shape(op: Op) -> Shape:
    """The last three operands fix the shape only when the op runs, so the stated one is taken."""
    shape, rank = op.result.type.shape, len(op.operands[0].type.shape)
    expect(op, len(shape) == rank, "a result of its own rank")
    expect_integers(op, op.operands[-3:], [rank])
    return shape


def is_part_of(part: TensorType, whole: TensorType) -> bool:
    """Whether `part` is smaller than `whole` and fits in it, with the same rank and element type."""
    is_alike = part.element is whole.element and len(part.shape) == len(whole.shape)
    return is_alike and part != whole and all(a <= b for a, b in zip(part.shape, whole.shape, strict=True))


def _extent(s: Sampler, size: int) -> int:
    """How much of a dimension to take. It is often nearly all, so that a chain of slices shrinks slowly."""
    if size == 0 or s.rng.chance(0.03 * s.style.unusual):
        return 0
    return s.rng.choice(
        (size, size, max(size - 1, 1), (size + 1) // 2, s.rng.between(1, size), s.rng.between(1, size))
    )


def _sample_slice(s: Sampler, kind: str, x: Value) -> Value:
    spans = []
    for size in x.type.shape:
        extent = _extent(s, size)
        start = s.rng.choice((0, size - extent, s.rng.between(0, size - extent)))
        spans.append((start, start + extent))
    cuts = [range(*span, s.rng.between(2, 3) if s.unusual() else 1) for span in spans]
    return s.emit_sized(kind, [x], slice_bounds(cuts))


def _sample_dynamic_slice(s: Sampler, kind: str, x: Value) -> Value:
    sizes = [_extent(s, size) for size in x.type.shape]
    starts = [start_index(s, whole - size) for whole, size in zip(x.type.shape, sizes, strict=True)]
    return s.emit(kind, [x, *starts], {"slice_sizes": sizes})


def _sample_dynamic_update_slice(s: Sampler, kind: str, x: Value) -> Value:
    larger = [value for value in s.pool if is_part_of(x.type, value.type)]
    smaller = [value for value in s.pool if is_part_of(value.type, x.type)]
    if larger and s.rng.chance(0.6):
        x, update = s.rng.choice(larger), x
    elif smaller and s.rng.chance(0.4):
        update = s.rng.choice(smaller)
    else:
        update = some(s, TensorType(tuple(_extent(s, size) for size in x.type.shape), x.type.element))
    return updated(s, x, update)


def updated(s: Sampler, x: Value, update: Value) -> Value:
    starts = [
        start_index(s, whole - size) for whole, size in zip(x.type.shape, update.type.shape, strict=True)
    ]
    return s.emit("dynamic_update_slice", [x, update, *starts])


def _sample_pad(s: Sampler, kind: str, x: Value) -> Value:
    def edge() -> int:
        return (
            s.rng.choice((-1, -2, -s.size(), s.size())) if s.unusual() else s.rng.choice((0, 0, 1, 1, 2, 3))
        )

    rank = len(x.type.shape)
    padding = [
        (edge(), edge(), s.rng.between(1, 2) if s.unusual() else 0) if s.rng.chance(1.5 / rank) else (0, 0, 0)
        for _ in range(rank)
    ]
    low, high, interior = zip(*padding, strict=True)
    return padded(s, x, low, high, interior, kind)


def _sample_concatenate(s: Sampler, kind: str, x: Value) -> Value:
    axis = s.axis(x)
    parts = [x]
    for _ in range(s.rng.choice((1, 1, 1, 2, 3))):
        size = s.rng.choice((1, s.size(), _extent(s, x.type.shape[axis])))
        other = TensorType(with_sizes(x.type.shape, axis, size), x.type.element)
        parts.append(partner(s, x) if s.rng.chance(0.4) else some(s, other))
    return s.emit(kind, s.rng.shuffled(parts), {"dimension": axis})


_copying = partial(OpDef, role=Role.COPYING, least_rank=1, rounds=False)
_slicing = partial(_copying, value=_slice, types=shaped(_slice_shape), sample=_sample_slice, operands=1)
_padding = partial(_copying, value=_pad, types=shaped(_pad_shape), sample=_sample_pad, operands=2)

OPS = [
    _slicing("slice", role=Role.REARRANGING),
    _slicing("real_dynamic_slice", static_form="slice"),
    _padding("pad"),
    _padding("dynamic_pad", static_form="pad"),
    _copying(
        "dynamic_slice",
        ANY,
        lambda step, x, *starts: x[_clamped_window(x.shape, step.op.result.type.shape, starts)],
        types=shaped(_dynamic_slice_shape),
        sample=_sample_dynamic_slice,
        operands=1,
    ),
    _copying(
        "dynamic_update_slice",
        ANY,
        _dynamic_update_slice,
        types=shaped(_updated_shape),
        sample=_sample_dynamic_update_slice,
        operands=2,
    ),
    _copying(
        "concatenate",
        ANY,
        lambda step, *parts: np.concatenate(in_common_dtype(parts), axis=main_axis(step.op)),
        types=shaped(_concatenated_shape),
        sample=_sample_concatenate,
    ),
]
