"""Dynamic slices, gathers and scatters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..elements import Shape
from ..graph import Case, Graph
from ..ops.indexing import ELEMENTS, ROWS, IndexMap, dynamic_slice, dynamic_update_slice, gather, scatter
from ..syntax import listed

_POINTS = IndexMap(window=(), collapsed=(0, 1), indexed=(1, 0))
_COLUMNS = IndexMap(window=(0,), collapsed=(1,), indexed=(1,))
_TILES = IndexMap(window=(1, 2), collapsed=(), indexed=(0, 1))
_BATCHED = IndexMap(window=(), collapsed=(1,), indexed=(1,), operand_batch=(0,), index_batch=(0,))

# Operand, index type, start, size of the window.
_WINDOWS: list[tuple[str, str, Shape, Shape]] = [
    ("65xi8", "i32", (31,), (17,)),
    ("5x7xi32", "i64", (-3, 100), (2, 3)),
    ("3x5x7xbf16", "ui32", (1, 2, 3), (2, 1, 4)),
    ("17xi4", "i8", (5,), (7,)),
]

# What is picked, operand, index type, indices, dimension numbers, size of the window.
Access = tuple[str, str, str, Any, IndexMap, Shape]
_GATHERS: list[Access] = [
    ("elements", "33xi4", "ui8", [[32], [0], [7], [7], [18]], ELEMENTS, (1,)),
    ("rows", "11x17xbf16", "i32", [[10], [3], [3], [0]], ROWS, (1, 17)),
    ("clamped rows", "7x3xi64", "i64", [[-1], [7], [1000], [2]], ROWS, (1, 3)),
    ("columns", "5x9xi1", "i16", [[8], [1], [4]], _COLUMNS, (5, 1)),
    ("points", "5x7xcomplex<f32>", "i32", [[[6, 4], [0, 1]], [[3, 3], [5, 0]]], _POINTS, (1, 1)),
    ("tiles", "7x9xui16", "i32", [[0, 0], [4, 5], [6, 8]], _TILES, (2, 3)),
    ("batched elements", "3x11xi32", "i32", [[[10], [0]], [[4], [4]], [[2], [9]]], _BATCHED, (1, 1)),
]
# Overlapping windows go only with ops whose order does not matter.
_SCATTERS: list[tuple[str, Access]] = [
    ("set", ("rows", "7x5xf16", "i32", [[6], [0], [3]], ROWS, (1, 5))),
    ("set", ("elements", "17xi4", "i32", [[16], [3], [4]], ELEMENTS, (1,))),
    ("add", ("repeated elements", "9xf32", "i32", [[2], [8], [2], [2], [0], [8]], ELEMENTS, (1,))),
    ("add", ("rows out of bounds", "5x3xi32", "i64", [[-1], [4], [5], [1]], ROWS, (1, 3))),
    ("add", ("overlapping tiles", "5x7xi8", "i32", [[0, 0], [1, 1], [3, 4]], _TILES, (2, 3))),
    ("maximum", ("columns", "5x7xui16", "ui32", [[6], [2], [6]], _COLUMNS, (5, 1))),
    ("multiply", ("points", "3x5xi64", "i32", [[4, 2], [0, 1], [4, 2]], _POINTS, (1, 1))),
    ("xor", ("batched elements", "2x9xui32", "i32", [[[8], [1]], [[5], [5]]], _BATCHED, (1, 1))),
]


def _slice_and_update(spec: str, index_type: str, start: Shape, sizes: Shape) -> Iterator[Case]:
    where = f"{listed(sizes)} of {spec} at the {index_type} start {listed(start)}, clamped to fit"
    g = Graph("dynamic_slice", spec)
    yield g.finish(
        f"Reads {where}.", dynamic_slice(g.drawn(spec), [g.given(at, index_type) for at in start], sizes)
    )
    g = Graph("dynamic_update_slice", spec)
    x = g.drawn(spec)
    patch = g.drawn("x".join([*map(str, sizes), x.element]))
    yield g.finish(
        f"Writes {where}.", dynamic_update_slice(x, patch, [g.given(at, index_type) for at in start])
    )


def _gather(access: Access) -> Case:
    what, spec, index_type, indices, dims, sizes = access
    g = Graph("gather", what)
    out = gather(g.drawn(spec), g.given(indices, index_type), dims, sizes)
    return g.finish(f"Gathers {what} of {spec} by {index_type} indices.", out)


def _scatter(op: str, access: Access) -> Case:
    what, spec, index_type, indices, dims, sizes = access
    g = Graph("scatter", op, what)
    x, at = g.drawn(spec, 40), g.given(indices, index_type)
    updates = g.drawn("x".join([*map(str, dims.outer_shape(at.shape, sizes)), x.element]), 40)
    return g.finish(f"Scatters {what} into {spec} with {op}.", scatter(x, at, updates, dims, op))


def _index_select() -> Case:
    g = Graph("torch_index_select")
    x, at = g.drawn("3x7xi32"), g.given([6, 0, 2, 2], "i32")
    (out,) = g.generic("torch_index_select", [x, at], [np.take(x.data, at.data, 1)], dim=1, batch_dims=0)
    return g.finish("Picks columns with the older torch_index_select op.", out)


def cases() -> Iterator[Case]:
    yield from (case for row in _WINDOWS for case in _slice_and_update(*row))
    yield from map(_gather, _GATHERS)
    yield from (_scatter(*row) for row in _SCATTERS)
    yield _index_select()
