"""Programs with `?` dimensions. Each is well defined for any size and any input values."""

from collections.abc import Callable, Iterator

import numpy as np

from ..elements import Array
from ..graph import Case, Graph, Value
from ..ops.elementwise import compare, convert, select
from ..ops.indexing import ROWS, IndexMap, gather, scatter
from ..ops.layout import concatenate, dimension_size, padded, reshape, reverse, transpose
from ..ops.linalg import Convolution, dot
from ..ops.reductions import reduce, sort
from ..syntax import i64_array

# The size of `?` in the stored inputs, and those derived from it. No static dimension may share one.
N = 11
_DYNAMIC_SIZES = (N, N + 3, 2 * N, 4 * N)


def _vector(g: Graph, *entries: Value | int) -> Value:
    parts = [reshape(x, (1,)) if isinstance(x, Value) else g.constant([x], "i32") for x in entries]
    return concatenate(parts, 0) if len(parts) > 1 else parts[0]


def _dynamic_op(op: str, operands: list[Value], result: Array, **attributes: object) -> Value:
    return operands[0].graph.generic(op, operands, [result], (), **attributes)[0]


def _elementwise(g: Graph) -> Value:
    a, b = g.drawn(f"{N}x4xi32"), g.drawn(f"{N}x4xi32")
    return select(compare("LT", a, b), a ^ b, a & b)


def _reduce(g: Graph) -> Value:
    return reduce("xor", g.drawn(f"{N}x5xui32"), (0,))


def _matmul(g: Graph) -> Value:
    return dot("ik,kj->ij", convert(g.drawn(f"{N}x4xi8"), "i32"), convert(g.drawn("4x3xi8"), "i32"), "i32")


def _sort(g: Graph) -> Value:
    return sort([transpose(g.drawn(f"{N}x3xi16"), (1, 0))], 1)[0]


def _concatenate(g: Graph) -> Value:
    return concatenate([g.drawn(f"{N}x2xi64"), reverse(g.drawn(f"{N}x2xi64"), (0,))], 0)


def _broadcast(g: Graph) -> Value:
    x, row = g.drawn(f"{N}x4xi32"), g.drawn("4xi32")
    operands, rows = [row, _vector(g, dimension_size(x, 0), 4)], np.broadcast_to(row.data, x.shape)
    spread = _dynamic_op("dynamic_broadcast_in_dim", operands, rows, broadcast_dimensions=i64_array([1]))
    return x.apply("maximum", spread)


def _iota(g: Graph) -> Value:
    x = g.drawn(f"{N}xi32")
    shape = _vector(g, dimension_size(x, 0))
    return x ^ _dynamic_op("dynamic_iota", [shape], np.arange(N, dtype=np.int32), iota_dimension=0)


def _flatten(g: Graph) -> Value:
    x = g.drawn(f"{N}x4xui8")
    return _dynamic_op("dynamic_reshape", [x, _vector(g, dimension_size(x, 0) * 4)], x.data.ravel())


def _pad(g: Graph) -> Value:
    x, fill = g.drawn(f"{N}xi32"), g.drawn("i32")
    widths = [_vector(g, amount) for amount in (1, 2, 0)]
    return _dynamic_op("dynamic_pad", [x, fill, *widths], padded(x.data, fill.data, (1,), (2,), (0,)))


def _slice(g: Graph) -> Value:
    x = g.drawn(f"{N}x5xi16")
    bounds = [g.constant([0, 1], "i32"), _vector(g, dimension_size(x, 0), 5), g.constant([1, 2], "i32")]
    return _dynamic_op("real_dynamic_slice", [x, *bounds], x.data[:, 1::2])


def _embedding(g: Graph) -> Value:
    return gather(g.drawn("7x3xi32"), g.drawn(f"{N}x1xi32", 8), ROWS, (1, 3))


def _column_gather(g: Graph) -> Value:
    x, at = g.drawn(f"{N}x5xi32"), g.given([[4], [0], [2]], "i32")
    numbers = IndexMap(window=(0,), collapsed=(1,), indexed=(1,)).attribute("gather", at)
    operands = [x, at, _vector(g, dimension_size(x, 0), 1)]
    return _dynamic_op("dynamic_gather", operands, x.data[:, at.data[:, 0]], dimension_numbers=numbers)


def _scatter(g: Graph) -> Value:
    return scatter(g.drawn("5x3xi32"), g.drawn(f"{N}x1xui8", 5), g.drawn(f"{N}x3xi32"), ROWS, "xor")


def _convolution(g: Graph) -> Value:
    x, kernel = convert(g.drawn(f"1x{N}x2xi8"), "i32"), convert(g.drawn("3x2x4xi8"), "i32")
    how = Convolution("b0f 0io b0f", padding=((1, 1),))
    attributes = how.attributes()
    del attributes["padding"]
    result = g.store(how.compute(x.data, kernel.data), "i32")
    return _dynamic_op("dynamic_conv", [x, kernel, g.constant(how.padding, "i32")], result, **attributes)


_PROGRAMS: list[tuple[str, Callable[[Graph], Value], str]] = [
    ("elementwise", _elementwise, "Compares and selects over any number of rows."),
    ("reduce", _reduce, "Reduces the dynamic dimension away."),
    ("matmul", _matmul, "An int8 matrix product with a dynamic batch."),
    ("sort", _sort, "Transposes, then sorts along the dynamic dimension."),
    ("concatenate", _concatenate, "Joins a matrix and a reversed one along the dynamic dimension."),
    ("broadcast", _broadcast, "Broadcasts a row to a shape that is read from an argument."),
    ("iota", _iota, "Combines each element with its position."),
    ("flatten", _flatten, "Reshapes to a size that is computed from an argument's."),
    ("pad", _pad, "Pads by widths that are operands."),
    ("slice", _slice, "Takes every other column, with bounds that are operands."),
    ("embedding", _embedding, "Looks up any number of rows, with clamped indices."),
    ("column-gather", _column_gather, "Gathers columns of a dynamic height."),
    ("scatter", _scatter, "Folds any number of rows into a table, skipping those out of bounds."),
    ("convolution", _convolution, "Convolves a signal of any length, with padding as an operand."),
]


def cases() -> Iterator[Case]:
    for name, build, description in _PROGRAMS:
        g = Graph("any-size", name, dynamic=_DYNAMIC_SIZES)
        yield g.finish(description, build(g), tags=["dynamic"])
