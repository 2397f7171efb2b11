"""Ops whose positions are data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import scalars
from ..elements import Array, Shape
from ..graph import Value, names
from ..syntax import commas, i64_array, listed


def _clamped(start: int, extent: int, size: int) -> int:
    return max(0, min(start, extent - size))


def _window(x: Value, starts: Sequence[Value], sizes: Shape) -> tuple[slice, ...]:
    firsts = map(_clamped, (start.wide.item() for start in starts), x.shape, sizes)
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes, strict=True))


def dynamic_slice(x: Value, starts: Sequence[Value], sizes: Shape) -> Value:
    text = f"dynamic_slice {names([x, *starts])}, sizes = {listed(sizes)}"
    return x.graph.pretty(text, [x, *starts], x.data[_window(x, starts, sizes)])


def dynamic_update_slice(x: Value, patch: Value, starts: Sequence[Value]) -> Value:
    result = x.data.copy()
    result[_window(x, starts, patch.shape)] = patch.data
    return x.graph.pretty(f"dynamic_update_slice {names([x, patch, *starts])}", [x, patch, *starts], result)


@dataclass(frozen=True)
class IndexMap:
    """The dimension numbers of a gather or scatter. The index vector is the indices' last dimension."""

    window: Shape  # the dimensions of the result or updates that run inside a window
    collapsed: Shape
    indexed: Shape
    operand_batch: Shape = ()
    index_batch: Shape = ()

    def kept(self, rank: int) -> list[int]:
        return [axis for axis in range(rank) if axis not in self.collapsed + self.operand_batch]

    def outer_shape(self, indices: Shape, sizes: Shape) -> Shape:
        """The shape of a gather's result, or of a scatter's updates."""
        batch, inner = iter(indices[:-1]), (sizes[axis] for axis in self.kept(len(sizes)))
        rank = len(indices) - 1 + len(self.window)
        return tuple(next(inner if axis in self.window else batch) for axis in range(rank))

    def locate(self, outer: Shape, indices: Array, rank: int) -> tuple[list[int], list[int]]:
        """The start of the window in the operand, and the offset into it, for one outer element."""
        batch = tuple(at for axis, at in enumerate(outer) if axis not in self.window)
        start = dict(zip(self.indexed, indices[batch], strict=True))
        start |= {a: batch[b] for a, b in zip(self.operand_batch, self.index_batch, strict=True)}
        offset = {a: outer[b] for a, b in zip(self.kept(rank), self.window, strict=True)}
        return [start.get(axis, 0) for axis in range(rank)], [offset.get(axis, 0) for axis in range(rank)]

    def attribute(self, op: str, indices: Value) -> str:
        values = (self.window, self.collapsed, self.operand_batch, self.index_batch, self.indexed)
        fields = [f"{key} = {listed(axes)}" for key, axes in zip(_FIELDS[op], values, strict=True) if axes]
        return f"#stablehlo.{op}<{commas([*fields, f'index_vector_dim = {len(indices.shape) - 1}'])}>"


_FIELDS = {
    "gather": (
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ),
    "scatter": (
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ),
}
ELEMENTS = IndexMap(window=(), collapsed=(0,), indexed=(0,))
ROWS = IndexMap(window=(1,), collapsed=(0,), indexed=(0,))


def gather(x: Value, indices: Value, dims: IndexMap, sizes: Shape) -> Value:
    result, starts = np.empty(dims.outer_shape(indices.shape, sizes), x.data.dtype), indices.wide
    for outer in np.ndindex(result.shape):
        start, offset = dims.locate(outer, starts, len(x.shape))
        result[outer] = x.data[tuple(np.add(list(map(_clamped, start, x.shape, sizes)), offset))]
    numbers = dims.attribute("gather", indices)
    return x.graph.generic(
        "gather", [x, indices], [result], dimension_numbers=numbers, slice_sizes=i64_array(sizes)
    )[0]


def scattered(x: Value, indices: Value, updates: Value, dims: IndexMap, op: str) -> Array:
    result, starts = x.data.copy(), indices.wide
    for outer in np.ndindex(updates.shape):
        target = tuple(np.add(*dims.locate(outer, starts, len(x.shape))))
        if all(0 <= at < size for at, size in zip(target, x.shape, strict=True)):
            old, new = np.asarray(result[target]), np.asarray(updates.data[outer])
            result[target] = new if op == "set" else x.graph.store(scalars.evaluate(op, old, new), x.element)
    return result


def scatter(x: Value, indices: Value, updates: Value, dims: IndexMap, op: str) -> Value:
    """`op` is an elementwise op, or `set`."""
    zero = np.zeros((), x.data.dtype)
    region = x.graph.region(lambda old, new: [new if op == "set" else old.apply(op, new)], zero, zero)
    result, numbers = scattered(x, indices, updates, dims, op), dims.attribute("scatter", indices)
    return x.graph.generic(
        "scatter", [x, indices, updates], [result], [region], scatter_dimension_numbers=numbers
    )[0]
