"""Reductions, sliding windows and sorting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..elements import Array, Shape, is_integer, whole_range, widen
from ..graph import Value
from ..syntax import listed, window_attributes
from .elementwise import compare
from .layout import padded

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "and": np.bitwise_and,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def identity(op: str, x: Value) -> Value:
    """A constant initial value for the op. The spec lets it enter any number of times, so it is neutral."""
    low, high = whole_range(x.element) if is_integer(x.element) else (-np.inf, np.inf)
    numbers = {"multiply": 1, "maximum": low, "minimum": high, "and": -1 if low else high}
    return x.graph.constant(numbers.get(op, 0), x.element)


def combiner(op: str, x: Value) -> str:
    zero = np.zeros((), x.data.dtype)
    return x.graph.region(lambda a, b: [a.apply(op, b)], zero, zero)


def _fold(op: str, data: Array, axes: Shape, start: Value) -> Array:
    return start.graph.store(_UFUNCS[op].reduce(widen(data), axes, initial=start.wide.item()), start.element)


def reduce(op: str, x: Value, axes: Shape) -> Value:
    start = identity(op, x)
    text = f"reduce({x.name} init: {start.name}) applies stablehlo.{op} across dimensions = {listed(axes)}"
    return x.graph.pretty(text, [x, start], _fold(op, x.data, axes, start))


@dataclass(frozen=True)
class Window:
    """An empty field stands for the default in every dimension."""

    sizes: Shape
    strides: Shape = ()
    padding: tuple[tuple[int, int], ...] = ()
    base_dilations: Shape = ()
    dilations: Shape = ()

    def views(self, data: Array, fill: Array) -> Array:
        """All windows over the last dimensions: their positions first, then the positions within one."""
        rank = len(self.sizes)
        ones, skipped = (1,) * rank, (0,) * (data.ndim - rank)
        low, high = zip(*(self.padding or ((0, 0),) * rank), strict=True)
        gaps = tuple(dilation - 1 for dilation in self.base_dilations or ones)
        spread = padded(data, fill, skipped + low, skipped + high, skipped + gaps)
        spans = [(n - 1) * step + 1 for n, step in zip(self.sizes, self.dilations or ones, strict=True)]
        axes: Any = tuple(range(len(skipped), data.ndim))
        steps = [slice(None, None, step) for step in (self.strides or ones) + (self.dilations or ones)]
        return sliding_window_view(spread, spans, axes)[tuple([slice(None)] * len(skipped) + steps)]

    def attributes(self) -> dict[str, Any]:
        return window_attributes(
            self.padding,
            window_dimensions=self.sizes,
            window_strides=self.strides,
            base_dilations=self.base_dilations,
            window_dilations=self.dilations,
        )


def reduce_window(op: str, x: Value, window: Window) -> Value:
    start, rank = identity(op, x), len(x.shape)
    result = _fold(op, window.views(x.data, start.data), tuple(range(rank, 2 * rank)), start)
    return x.graph.generic("reduce_window", [x, start], [result], [combiner(op, x)], **window.attributes())[0]


def select_and_scatter(x: Value, source: Value, window: Window) -> Value:
    """Adds each element of `source` at the first maximum of its window."""
    values, amounts = x.wide.ravel(), source.wide
    positions = window.views(np.arange(values.size).reshape(x.shape), np.array(-1))
    totals = np.zeros_like(values)
    for index in np.ndindex(source.shape):
        totals[max((at for at in positions[index].flat if at >= 0), key=values.item)] += amounts[index]
    start = identity("add", x)
    regions = [x.graph.region(lambda a, b: [compare("GE", a, b)], start.data, start.data), combiner("add", x)]
    result = x.graph.store(totals.reshape(x.shape), x.element)
    return x.graph.generic(
        "select_and_scatter", [x, source, start], [result], regions, **window.attributes()
    )[0]


def sort(operands: Sequence[Value], axis: int, direction: str = "LT") -> list[Value]:
    """A stable sort by the first operand."""
    keys = operands[0]
    order = np.argsort(keys.wide if direction == "LT" else -keys.wide, axis, kind="stable")
    results = [np.take_along_axis(x.data, order, axis) for x in operands]
    samples = [np.zeros((), x.data.dtype) for x in operands for _ in range(2)]
    region = keys.graph.region(lambda a, b, *_: [compare(direction, a, b)], *samples)
    return keys.graph.generic("sort", operands, results, [region], dimension=axis, is_stable="true")
