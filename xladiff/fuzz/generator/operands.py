"""Finding an op's other operands, by preference among the values that the program already has."""

from collections.abc import Iterable, Sequence

import numpy as np

from xladiff.base.values.types import Element, TensorType, element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.ir.attributes import direction, i64_array
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected

BOOL = element_named("i1")


def partner(b: Builder, x: Value) -> Value:
    """A value of the same type: often one that `x` was made from, as in the pattern of a rewrite rule."""
    kin = [value for value in _ancestors(b, x) if value.type == x.type]
    if kin and b.rng.chance(0.35):
        return b.rng.choice(kin)
    return x if b.rng.chance(0.06) else some(b, x.type, besides=x)


def _ancestors(b: Builder, x: Value) -> list[Value]:
    makers = b.draft.makers
    parents = makers[x].operands if x in makers else ()
    grandparents = [value for parent in parents if parent in makers for value in makers[parent].operands]
    return [*parents, *parents, *grandparents]


def some(b: Builder, type: TensorType, besides: Value | None = None) -> Value:
    same = [value for value in b.pool if value.type == type and value is not besides]
    if same and b.rng.chance(0.6):
        return b.rng.choice(same)
    near = [value for value in b.pool if value.type != type and _is_near(value.type, type)]
    if near and b.rng.chance(0.55):
        for value in b.attempt(lambda: fit(b, b.rng.choice(near), type)):
            b.pool.insert(0, value)
            return value
    return b.fresh(type)


def _is_near(have: TensorType, want: TensorType) -> bool:
    """Whether one op turns the one into the other."""
    if have.element is not want.element:
        return have.shape == want.shape
    return have.size == want.size or len(have.shape) in (0, len(want.shape))


def fit(b: Builder, x: Value, type: TensorType) -> Value:
    """Turn any value into one of the given type."""
    x, have, want = converted(b, x, type.element), x.type.shape, type.shape
    if have == want:
        return x
    if x.type.size == type.size:
        return b.emit("reshape", [x], want)
    if len(have) not in (0, len(want)):
        flat = fit(b, x, TensorType((x.type.size,), type.element))
        return fit(b, fit(b, flat, TensorType((type.size,), type.element)), type)
    if all(size in (1, wanted) for size, wanted in zip(have, want, strict=False)):
        return b.emit("broadcast_in_dim", [x], want, broadcast_dimensions=i64_array(range(len(have))))
    spare = [size - wanted for size, wanted in zip(have, want, strict=True)]
    low = [b.rng.choice((0, room, b.rng.between(min(room, 0), max(room, 0)))) for room in spare]
    if min(spare) >= 0:
        return sliced(
            b, x, low, [start + size for start, size in zip(low, want, strict=True)], [1] * len(want)
        )
    high = [start - room for start, room in zip(low, spare, strict=True)]
    return padded(b, x, [-start for start in low], high, [0] * len(want))


def converted(b: Builder, x: Value, element: Element) -> Value:
    if x.type.element is element:
        return x
    if x.type.element.kind == "complex" and element.kind != "complex":
        return converted(b, b.emit("real", [x], element=x.type.element.part), element)
    return b.emit("convert", [x], element=element)


def sliced(
    b: Builder,
    x: Value,
    starts: Sequence[int],
    limits: Sequence[int],
    strides: Sequence[int],
    kind: str = "slice",
) -> Value:
    shape = [len(range(*bounds)) for bounds in zip(starts, limits, strides, strict=True)]
    if kind != "slice":
        return b.emit(kind, [x, stated(b, starts), stated(b, limits), stated(b, strides)], shape)
    return b.emit(
        kind,
        [x],
        shape,
        start_indices=i64_array(starts),
        limit_indices=i64_array(limits),
        strides=i64_array(strides),
    )


def padded(
    b: Builder, x: Value, low: Sequence[int], high: Sequence[int], interior: Sequence[int], kind: str = "pad"
) -> Value:
    amounts = zip(x.type.shape, low, high, interior, strict=True)
    shape = [before + size + max(size - 1, 0) * gap + after for size, before, after, gap in amounts]
    if min(shape, default=0) < 0:
        raise Rejected
    element = x.type.element
    fill = b.constant(data.scalar(0, element)) if b.rng.chance(0.3) else some(b, TensorType((), element))
    if kind != "pad":
        return b.emit(kind, [x, fill, stated(b, low), stated(b, high), stated(b, interior)], shape)
    edges = {"edge_padding_low": i64_array(low), "edge_padding_high": i64_array(high)}
    return b.emit_all(
        kind,
        [x, fill],
        [TensorType(tuple(shape), element)],
        edges | {"interior_padding": i64_array(interior)},
    )[0]


def stated(b: Builder, numbers: Iterable[int]) -> Value:
    """What an op takes as an attribute, its dynamic form takes as an operand."""
    return b.constant(np.array(list(numbers), np.int64))


def filled(b: Builder, number: float, like: Value) -> Value:
    return b.splat(data.scalar(number, like.type.element), like.type.shape)


def compared(b: Builder, way: str, lhs: Value, rhs: Value) -> Value:
    return b.emit("compare", [lhs, rhs], element=BOOL, comparison_direction=direction(way))


def any_direction(b: Builder, element: Element) -> str:
    return b.rng.choice(
        ("EQ", "NE") if element.kind == "complex" else ("EQ", "NE", *("LT", "LE", "GT", "GE") * 2)
    )


def predicate(b: Builder, shape: tuple[int, ...]) -> Value:
    comparable = [value for value in b.pool if value.type.shape == shape and value.type.element is not BOOL]
    if not comparable or b.rng.chance(0.35):
        return some(b, TensorType(shape, BOOL))
    x = b.rng.choice(comparable[-3:])
    b.pool.insert(0, compared(b, any_direction(b, x.type.element), x, partner(b, x)))
    return b.pool[0]


def index(b: Builder, last: int) -> Value:
    """A scalar start index, of which `last` is the greatest that is in range."""
    if b.indices and b.rng.chance(0.6 if b.depth else 0.25):
        value = b.rng.choice(b.indices)
        if b.rng.chance(0.75):
            return value
        kind = b.rng.choice(("add", "subtract", "multiply", "minimum", "maximum"))
        return b.emit(kind, [value, filled(b, b.rng.between(1, 3), value)])
    b.indices.append(b.leaf(data.starts(b.rng, b.style, TensorType((), b.style.index_element), last)))
    return b.indices[-1]
