"""Ops that move elements without looking at them."""

from collections.abc import Sequence

import numpy as np

from ..elements import Array, Shape, parse
from ..graph import Graph, Value, names
from ..syntax import listed

Range = tuple[int, int] | tuple[int, int, int]


def reshape(x: Value, shape: Shape) -> Value:
    return x.graph.pretty(f"reshape {x.name}", [x], x.data.reshape(shape))


def transpose(x: Value, order: Shape) -> Value:
    return x.graph.pretty(f"transpose {x.name}, dims = {listed(order)}", [x], x.data.transpose(order))


def reverse(x: Value, axes: Shape) -> Value:
    return x.graph.pretty(f"reverse {x.name}, dims = {listed(axes)}", [x], np.flip(x.data, axes))


def broadcast(x: Value, shape: Shape, axes: Shape) -> Value:
    """`axes` says where each dimension of `x` goes."""
    aligned = [x.shape[axes.index(axis)] if axis in axes else 1 for axis in range(len(shape))]
    ordered = x.data.transpose([axes.index(axis) for axis in sorted(axes)])
    result = np.broadcast_to(ordered.reshape(aligned), shape)
    return x.graph.pretty(f"broadcast_in_dim {x.name}, dims = {listed(axes)}", [x], result)


def sliced(x: Value, *ranges: Range) -> Value:
    text = listed(":".join(map(str, bounds)) for bounds in ranges)
    return x.graph.pretty(f"slice {x.name} {text}", [x], x.data[tuple(slice(*bounds) for bounds in ranges)])


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    result = np.concatenate([part.data for part in parts], axis)
    return parts[0].graph.pretty(f"concatenate {names(parts)}, dim = {axis}", parts, result)


def iota(graph: Graph, spec: str, axis: int) -> Value:
    shape, element = parse(spec)
    result = graph.store(np.indices(shape)[axis], element)
    return graph.define(f"stablehlo.iota dim = {axis} : {graph.type_of(result)}", result)[0]


def pad(x: Value, fill: Value, low: Shape, high: Shape, interior: Shape) -> Value:
    text = (
        f"pad {names([x, fill])}, low = {listed(low)}, high = {listed(high)}, interior = {listed(interior)}"
    )
    return x.graph.pretty(text, [x, fill], padded(x.data, fill.data, low, high, interior))


def padded(data: Array, fill: Array, low: Shape, high: Shape, interior: Shape) -> Array:
    edges = zip(data.shape, low, high, interior, strict=True)
    shape = [before + size + max(size - 1, 0) * gap + after for size, before, after, gap in edges]
    result = np.full(shape, fill, data.dtype)
    for index in np.ndindex(data.shape):
        target = tuple(before + at * (gap + 1) for at, before, gap in zip(index, low, interior, strict=True))
        if all(0 <= at < size for at, size in zip(target, shape, strict=True)):
            result[target] = data[index]
    return result


def dimension_size(x: Value, axis: int) -> Value:
    return x.graph.pretty(
        f"get_dimension_size {x.name}, dim = {axis}", [x], np.array(x.shape[axis], np.int32)
    )
