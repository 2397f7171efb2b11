"""Ops that apply a scalar region: reductions, sorts and maps."""

import math
from collections.abc import Mapping, Sequence

from xladiff.base.values.types import TensorType, element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.makers.regions import ScalarRegion, any_monoid, best_of, combiner, identity
from xladiff.fuzz.generator.makers.windows import Window, draw_window, padding_of
from xladiff.fuzz.generator.operands import partner, some
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected

_MOST_WINDOW_ELEMENTS = 400_000
_MOST_SORTED_PAIRS = 300_000


def companion(b: Builder, x: Value) -> Value:
    """Another operand for a variadic op: of the same shape, and of any type."""
    if b.rng.chance(0.5):
        return partner(b, x)
    return some(b, TensorType(x.type.shape, b.rng.choice(b.style.elements)))


def _positions(b: Builder, x: Value, axis: int) -> Value:
    return b.emit("iota", [], x.type.shape, element_named("i32"), iota_dimension=i64(axis))


def _fold(
    b: Builder, kind: str, x: Value, axis: int, shape: Sequence[int], attributes: Mapping[str, str]
) -> Sequence[Value]:
    if x.type.element.kind != "complex" and b.rng.chance(0.1):
        inputs, way = [x, _positions(b, x, axis)], b.rng.choice(("GT", "LT"))
        kinds = ["maximum" if way == "GT" else "minimum", "minimum"]
        body = best_of([way, "LT"], [each.type.element for each in inputs])
    else:
        inputs = [x, companion(b, x)] if b.rng.chance(0.12) else [x]
        kinds = [any_monoid(b, each.type.element) for each in inputs]
        body = combiner(b, kinds, [each.type.element for each in inputs])
    elements = [each.type.element for each in inputs]
    place = b.argument if b.rng.chance(0.08) else b.constant
    initial = [place(identity(*pair)) for pair in zip(kinds, elements, strict=True)]
    types = [TensorType(tuple(shape), element) for element in elements]
    return b.emit_all(kind, inputs + initial, types, attributes, [body])


def reduce(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    axes = b.rng.shuffled(range(len(x.type.shape)))
    gone = axes[: b.rng.choice((1, 1, 1, 1, 1, 2, 2, len(axes), 0 if b.odd() else 1))]
    shape = [size for axis, size in enumerate(x.type.shape) if axis not in gone]
    return _fold(b, kind, x, axes[0], shape, {"dimensions": i64_array(gone if b.odd() else sorted(gone))})


def _draw_windows(b: Builder, x: Value, *, may_dilate: bool) -> list[Window]:
    shape = x.type.shape
    axes = b.rng.shuffled(range(len(shape)))[: b.rng.choice((1, 2, 2, 3))]
    windows = [
        draw_window(b, size, may_dilate=may_dilate) if axis in axes else Window(size)
        for axis, size in enumerate(shape)
    ]
    if math.prod(window.size * window.count for window in windows) > _MOST_WINDOW_ELEMENTS:
        raise Rejected
    return windows


def _placement(windows: Sequence[Window]) -> dict[str, str]:
    return {
        "window_dimensions": i64_array(window.size for window in windows),
        "window_strides": i64_array(window.stride for window in windows),
        "padding": padding_of(windows),
    }


def reduce_window(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    windows = _draw_windows(b, x, may_dilate=True)
    attributes = _placement(windows) | {
        "base_dilations": i64_array(window.base_dilation for window in windows),
        "window_dilations": i64_array(window.dilation for window in windows),
    }
    return _fold(b, kind, x, 0, [window.count for window in windows], attributes)


def select_and_scatter(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    element, windows = x.type.element, _draw_windows(b, x, may_dilate=False)
    if math.prod(window.size for window in windows) > 32:
        raise Rejected
    source = some(b, TensorType(tuple(window.count for window in windows), element))
    prefers, monoid = ScalarRegion([element] * 2), any_monoid(b, element)
    way = b.rng.choice(("GE", "GE", "LE", "GT", "LT"))
    regions = prefers.block(prefers.compare(way, *prefers.arguments)), combiner(b, [monoid], [element])
    rest = source, b.constant(identity(monoid, element))

    def over(operand: Value) -> Sequence[Value]:
        return b.emit_all(kind, [operand, *rest], [x.type], _placement(windows), regions)

    return b.attempt(lambda: over(x)) or over(b.leaf(data.distinct(b.rng, x.type.shape, element)))


def sort(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    rank = len(x.type.shape)
    axis = b.rng.between(0, rank - 1)
    if x.type.size * x.type.shape[axis] > _MOST_SORTED_PAIRS:
        raise Rejected
    inputs = [x]
    for _ in range(b.rng.choice((0, 0, 1, 1, 2))):
        inputs.append(_positions(b, x, axis) if b.rng.chance(0.4) else companion(b, x))
    region = ScalarRegion([each.type.element for each in inputs for _ in range(2)])
    keys = 2 if len(inputs) > 1 and inputs[1].type.element.kind != "complex" and b.rng.chance(0.3) else 1
    ways = [b.rng.choice(("LT", "GT")) for _ in range(keys)]
    sides = [region.arguments[::2], region.arguments[1::2]]
    first, second = reversed(sides) if b.odd() else sides
    if keys == 1 and x.type.element.kind == "float" and b.rng.chance(0.5):
        body = region.block(region.compare(ways[0], first[0], second[0], total=True))
    else:
        body = region.block(region.precedes(ways, first, second))
    is_stable = len(inputs) > keys or b.rng.chance(0.5)
    attributes = {
        "dimension": i64(axis - rank if b.rng.chance(0.005) else axis),
        "is_stable": str(is_stable).lower(),
    }
    return b.emit_all(kind, inputs, [each.type for each in inputs], attributes, [body])


def map_(b: Builder, kind: str, x: Value) -> Sequence[Value]:
    inputs = [x, *(partner(b, x) for _ in range(b.rng.between(1, 2)))]
    region = ScalarRegion([x.type.element] * len(inputs))
    result, *others = b.rng.shuffled(region.arguments)
    for other in others:
        is_signed = x.type.element.kind in ("int", "float")
        step = "subtract" if is_signed and b.rng.chance(0.4) else any_monoid(b, x.type.element)
        result = region.emit(step, result, other)
    attributes = {"dimensions": i64_array(range(len(x.type.shape)))}
    return b.emit_all(kind, inputs, [x.type], attributes, [region.block(result)])
