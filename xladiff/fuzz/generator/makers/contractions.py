"""Matrix products and convolutions."""

import math
from collections.abc import Sequence

from xladiff.base.values.types import Element, TensorType, element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.makers.windows import Window, draw_window, padding_of
from xladiff.fuzz.generator.operands import fit, some
from xladiff.fuzz.generator.style import wider
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected

_MOST_PRODUCTS = 2_000_000


def _factor(b: Builder, shape: Sequence[int], element: Element, result: Element) -> Value:
    type = TensorType(tuple(shape), element)
    if type.size > _MOST_PRODUCTS:
        raise Rejected
    # A wider result has room for every value of the operands' type, and shows how they were extended.
    if element.is_integer and result.bits > 2 * element.bits and b.rng.chance(0.6):
        return b.leaf(data.full_range(b.rng, type))
    if b.rng.chance(0.6) or type.size > b.style.most_elements:
        return some(b, type)
    return b.leaf(data.drawn(b.rng, type, -2 if b.style.is_signed else 0, 2))


def _accumulator(b: Builder, element: Element) -> Element:
    return wider(b.rng, element) if b.rng.chance(0.7 if element.bits < 32 else 0.15) else element


def _perhaps_quantized(b: Builder, x: Value) -> Value:
    """Products of narrow integers have kernels of their own."""
    if not x.type.element.is_integer or x.type.element.bits < 32 or b.rng.chance(0.7):
        return x
    element = element_named(b.rng.choice(("i8", "ui8", "i8", "ui8", "i16", "ui16")))
    b.pool.insert(0, b.argument(data.full_range(b.rng, TensorType(x.type.shape, element))))
    return b.pool[0]


def dot(b: Builder, kind: str, x: Value) -> Value:
    x = _perhaps_quantized(b, x)
    *rows, depth = x.type.shape
    if len(rows) > 1:
        rows = [math.prod(rows)]
        x = fit(b, x, TensorType((*rows, depth), x.type.element))
    columns = [b.size()] if b.rng.chance(0.7) else []
    total = _accumulator(b, x.type.element)
    return b.emit(kind, [x, _factor(b, [depth, *columns], x.type.element, total)], rows + columns, total)


def dot_general(b: Builder, kind: str, x: Value) -> Value:
    x = _perhaps_quantized(b, x)
    rng, shape, total = b.rng, x.type.shape, _accumulator(b, x.type.element)
    axes = rng.shuffled(range(len(shape)))
    contracted = axes[: rng.choice((1, 1, 1, 1, 2, 2, 0))]
    batch = rng.subset(axes[len(contracted) :], 0.3)
    if rng.chance(0.1):
        y, places = x, batch + contracted
    else:
        sizes = [shape[axis] for axis in batch + contracted] + [
            b.size() for _ in range(rng.choice((0, 1, 1, 1, 2)))
        ]
        places = rng.shuffled(range(len(sizes))) if rng.chance(0.6) else list(range(len(sizes)))
        y = _factor(b, [sizes[places.index(at)] for at in range(len(sizes))], x.type.element, total)
    sides = [
        (x, batch, contracted),
        (y, places[: len(batch)], places[len(batch) : len(batch) + len(contracted)]),
    ]
    if rng.chance(0.4):
        sides.reverse()
    result, fields = [shape[axis] for axis in batch], []
    for name, (value, batching, contracting) in zip(("lhs", "rhs"), sides, strict=True):
        result += [size for axis, size in enumerate(value.type.shape) if axis not in batching + contracting]
        fields += [
            f"{name}_batching_dimensions = {batching}",
            f"{name}_contracting_dimensions = {contracting}",
        ]
    if len(result) > 8:
        raise Rejected
    numbers = f"#stablehlo.dot<{', '.join(field for field in fields if not field.endswith('[]'))}>"
    operands = [value for value, _, _ in sides]
    return b.emit(kind, operands, result, total, dot_dimension_numbers=numbers)


def _layout(b: Builder, outer: str, inner: str, spatial: list[str]) -> list[str]:
    if b.odd():
        return b.rng.shuffled([outer, inner, *spatial])
    return b.rng.choice(([outer, inner, *spatial], [outer, *spatial, inner], [*spatial, inner, outer]))


def _groups(b: Builder, size: int, probability: float) -> int:
    divisors = [count for count in range(2, min(size, 16) + 1) if size % count == 0]
    return b.rng.choice(divisors) if divisors and b.rng.chance(probability) else 1


def convolution(b: Builder, kind: str, x: Value) -> Value:
    x = _perhaps_quantized(b, x)
    shape, element = x.type.shape, x.type.element
    if len(shape) > 5 or 0 in shape:
        raise Rejected
    if len(shape) < 3 and not (len(shape) == 2 and b.odd()):
        x = fit(b, x, TensorType(tuple(b.rng.shuffled([*shape, 1, 1][: b.rng.between(3, 4)])), element))
    spatial = [str(axis) for axis in range(len(x.type.shape) - 2)]
    layouts = [_layout(b, *labels, spatial) for labels in (("b", "f"), ("o", "i"), ("b", "f"))]
    given = dict(zip(layouts[0], x.type.shape, strict=True))
    windows = [draw_window(b, given[label]) for label in spatial]
    feature_groups = _groups(b, given["f"], 0.4)
    batch_groups = _groups(b, given["b"], 0.25) if feature_groups == 1 else 1
    features = feature_groups * batch_groups * b.rng.choice((1, 1, 2, 3, b.size()))
    kernel = {"o": features, "i": given["f"] // feature_groups}
    result = {"b": given["b"] // batch_groups, "f": features}
    for label, window in zip(spatial, windows, strict=True):
        kernel[label], result[label] = window.size, window.count
    places = math.prod(window.size for window in windows)
    if places > 72 or math.prod(result.values()) * kernel["i"] * places > _MOST_PRODUCTS:
        raise Rejected
    total = _accumulator(b, element)
    operands = [x, _factor(b, [kernel[label] for label in layouts[1]], element, total)]
    attributes = _sliding(b, windows, layouts)
    attributes |= {"feature_group_count": i64(feature_groups), "batch_group_count": i64(batch_groups)}
    type = TensorType(tuple(result[label] for label in layouts[2]), total)
    return b.emit_all(kind, operands, [type], attributes)[0]


def _sliding(b: Builder, windows: Sequence[Window], layouts: Sequence[Sequence[str]]) -> dict[str, str]:
    lhs, rhs, result = (", ".join(layout) for layout in layouts)
    attributes = {
        "dimension_numbers": f"#stablehlo.conv<[{lhs}]x[{rhs}]->[{result}]>",
        "padding": padding_of(windows),
        "window_strides": i64_array(window.stride for window in windows),
        "lhs_dilation": i64_array(window.base_dilation for window in windows),
        "rhs_dilation": i64_array(window.dilation for window in windows),
    }
    if windows and b.rng.chance(b.style.oddity / 2):
        attributes["window_reversal"] = (
            f"array<i1: {', '.join(b.rng.choice(('true', 'false')) for _ in windows)}>"
        )
    return attributes
