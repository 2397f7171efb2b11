"""Reductions, pooling and sorting."""

from collections.abc import Iterator

import numpy as np

from ..elements import Shape
from ..graph import Case, Graph, Value
from ..ops.elementwise import compare, select
from ..ops.layout import iota
from ..ops.reductions import Window, identity, reduce, reduce_window, select_and_scatter, sort
from ..syntax import i64_array, listed

# The limit on the elements keeps every partial result exact, in any order.
_REDUCES: list[tuple[str, str, Shape, int | None]] = [
    ("add", "1031xi32", (0,), 10**6),
    ("add", "3x17xi8", (1,), 7),
    ("add", "65x33xf32", (0,), 1000),
    ("add", "5x33xbf16", (1,), 7),
    ("add", "2x3x1x5x2xi64", (0, 2, 3), 2**59),
    ("add", "3x7xcomplex<f32>", (1,), 1000),
    ("multiply", "3x5xf64", (1,), 99),
    ("maximum", "9x3xi4", (1,), None),
    ("maximum", "3x0xi32", (1,), None),
    ("minimum", "7x9xui64", (0,), None),
    ("minimum", "5xi16", (), None),
    ("and", "21x2xi1", (1,), None),
    ("or", "3x11xui8", (0,), None),
    ("xor", "5x13xui32", (0, 1), None),
]
_POOLS: list[tuple[str, str, str, Window]] = [
    ("maximum", "strided", "1x9x11x3xbf16", Window((1, 3, 3, 1), (1, 2, 2, 1))),
    ("add", "cumulative", "33xi32", Window((33,), padding=((32, 0),))),
    ("add", "padded", "5x7xf32", Window((2, 3), padding=((1, 0), (1, 1)))),
    ("minimum", "dilated", "7x9xi8", Window((2, 3), (2, 1), dilations=(3, 2))),
    ("add", "base-dilated", "3x5xi64", Window((2, 3), base_dilations=(2, 2))),
    ("or", "sliding", "33xi1", Window((2,))),
]
_POOL_GRADIENTS: list[tuple[str, str, str, Window]] = [
    ("disjoint", "6x8xf32", "3x4xf32", Window((2, 2), (2, 2))),
    ("overlapping", "7x9xi32", "3x4xi32", Window((3, 3), (2, 2))),
]
_SORTS = [("65xi8", 0, "LT"), ("7x5xui64", 0, "GT"), ("3x33xf32", 1, "LT"), ("17xi4", 0, "LT")]


def _reduce(op: str, spec: str, axes: Shape, limit: int | None) -> Case:
    g = Graph("reduce", op, spec)
    return g.finish(f"Reduces {spec} with {op} over {listed(axes)}.", reduce(op, g.drawn(spec, limit), axes))


def _first_maximum(a: Value, i: Value, b: Value, j: Value) -> list[Value]:
    wins = compare("GT", a, b) | (compare("EQ", a, b) & compare("LT", i, j))
    return [select(wins, a, b), select(wins, i, j)]


def _argmax() -> Case:
    g = Graph("reduce-argmax")
    x, positions = g.drawn("5x13xi16", 4), iota(g, "5x13xi32", 1)
    starts = [identity("maximum", x), identity("minimum", positions)]
    region = g.region(_first_maximum, *[start.data for start in starts * 2])
    results = [x.data.max(1), x.data.argmax(1).astype(np.int32)]
    _, out = g.generic("reduce", [x, positions, *starts], results, [region], dimensions=i64_array([1]))
    return g.finish("A reduction of two operands finds the first maximum of each row.", out)


def _pool(op: str, kind: str, spec: str, window: Window) -> Case:
    g = Graph("reduce_window", op, kind)
    out = reduce_window(op, g.drawn(spec, 1000), window)
    return g.finish(f"Takes the {op} of {kind} {listed(window.sizes)} windows of {spec}.", out)


def _pool_gradient(kind: str, spec: str, source: str, window: Window) -> Case:
    g = Graph("select_and_scatter", kind)
    out = select_and_scatter(g.drawn(spec), g.drawn(source, 1000), window)
    return g.finish(f"The gradient of max pooling over {kind} windows of {spec}.", out)


def _sort(spec: str, axis: int, direction: str) -> Case:
    g = Graph("sort", spec)
    return g.finish(
        f"Sorts {spec} along dimension {axis} by {direction}.", *sort([g.drawn(spec)], axis, direction)
    )


def _stable_sort() -> Case:
    g = Graph("sort-stable")
    _, out = sort([g.drawn("65xi32", 3), iota(g, "65xi32", 0)], 0)
    return g.finish("A stable argsort of keys with many ties.", out)


def cases() -> Iterator[Case]:
    yield from (_reduce(*row) for row in _REDUCES)
    yield from (_pool(*row) for row in _POOLS)
    yield from (_pool_gradient(*row) for row in _POOL_GRADIENTS)
    yield from (_sort(*row) for row in _SORTS)
    yield from (_argmax(), _stable_sort())
