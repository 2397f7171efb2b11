"""Contractions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..elements import Array, Shape, widen
from ..graph import Value, names
from ..syntax import listed, window_attributes
from .reductions import Window


def dot(formula: str, a: Value, b: Value, element: str) -> Value:
    """A dot_general written as an einsum formula whose result has the batch, left and right dimensions."""
    left, right, out = formula.replace("->", ",").split(",")
    batch = [letter for letter in out if letter in left and letter in right]
    summed = [letter for letter in left if letter not in out]
    parts = [f"dot_general {names([a, b])}"]
    for key, letters in [("batching_dims", batch), ("contracting_dims", summed)]:
        if letters or key == "contracting_dims":
            parts.append(f"{key} = {listed(map(left.index, letters))} x {listed(map(right.index, letters))}")
    return a.graph.pretty(", ".join(parts), [a, b], contracted(formula, a, b, element))


def contracted(formula: str, a: Value, b: Value, element: str) -> Array:
    return a.graph.store(np.einsum(formula, a.wide, b.wide), element)


@dataclass(frozen=True)
class Convolution:
    """`layout` spells the dimensions of the input, the kernel and the result, a character each."""

    layout: str = "b01f 01io b01f"
    strides: Shape = ()
    padding: tuple[tuple[int, int], ...] = ()
    input_dilations: Shape = ()
    kernel_dilations: Shape = ()
    feature_groups: int = 1
    batch_groups: int = 1

    def compute(self, x: Array, kernel: Array) -> Array:
        source, weights, target = self.layout.split()
        spatial = "012"[: x.ndim - 2]
        x, kernel = _relaid(x, source, "bf" + spatial), _relaid(kernel, weights, "oi" + spatial)
        views = widen(self._window(kernel.shape[2:]).views(x, np.zeros((), x.dtype)))
        groups, axis = (self.batch_groups, 0) if self.batch_groups > 1 else (self.feature_groups, 1)
        summed = [1, *range(x.ndim, views.ndim)], list(range(1, x.ndim))
        pairs = zip(np.split(views, groups, axis), np.split(widen(kernel), groups), strict=True)
        result = np.concatenate([np.tensordot(part, taps, summed) for part, taps in pairs], -1)
        return _relaid(result, f"b{spatial}f", target)

    def attributes(self) -> dict[str, Any]:
        source, weights, target = map(listed, self.layout.split())
        window = window_attributes(
            self.padding,
            window_strides=self.strides,
            lhs_dilation=self.input_dilations,
            rhs_dilation=self.kernel_dilations,
        )
        return {
            "dimension_numbers": f"#stablehlo.conv<{source}x{weights}->{target}>",
            **window,
            "feature_group_count": self.feature_groups,
            "batch_group_count": self.batch_groups,
        }

    def _window(self, sizes: Shape) -> Window:
        return Window(sizes, self.strides, self.padding, self.input_dilations, self.kernel_dilations)


def _relaid(data: Array, before: str, after: str) -> Array:
    return data.transpose([before.index(letter) for letter in after])


def convolve(x: Value, kernel: Value, how: Convolution, element: str) -> Value:
    result = x.graph.store(how.compute(x.data, kernel.data), element)
    return x.graph.generic("convolution", [x, kernel], [result], **how.attributes())[0]
