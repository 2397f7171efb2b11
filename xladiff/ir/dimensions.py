"""The attributes that say what an op does along each axis, as typed records.

A record is parsed once for each op, and can write itself as attributes again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xladiff.base import Unsupported
from xladiff.ir.attributes import format_attribute, format_struct, i64_array, integer, integers, struct_fields
from xladiff.ir.graph import Op, computed_once

Axes = Sequence[int]
Shape = tuple[int, ...]
_PADDING_ATTRIBUTES = ("edge_padding_low", "edge_padding_high", "interior_padding")


def with_sizes(shape: Shape, axis: int, *sizes: int) -> Shape:
    """The shape with one axis replaced by these sizes. Without any sizes, the axis is removed."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def padded_shape(shape: Shape, low: Axes, high: Axes, interior: Axes) -> Shape:
    amounts = zip(shape, low, high, interior, strict=True)
    return tuple(before + size + max(size - 1, 0) * gap + after for size, before, after, gap in amounts)


class Padding(NamedTuple):
    """The amounts of a `pad`, for each axis."""

    low: Axes
    high: Axes
    interior: Axes

    @staticmethod
    @computed_once
    def of(op: Op) -> "Padding":
        return Padding(*(integers(op, name) for name in _PADDING_ATTRIBUTES))

    @property
    def attributes(self) -> dict[str, Axes]:
        return dict(zip(_PADDING_ATTRIBUTES, self, strict=True))


@computed_once
def slice_ranges(op: Op) -> tuple[range, ...]:
    """The indices that a `slice` keeps along each axis."""
    bounds = (integers(op, name) for name in ("start_indices", "limit_indices", "strides"))
    return tuple(map(range, *bounds))


def slice_bounds(cuts: Sequence[range]) -> dict[str, list[int]]:
    """Write the attributes that `slice_ranges` reads."""
    return {
        "start_indices": [cut.start for cut in cuts],
        "limit_indices": [cut.stop for cut in cuts],
        "strides": [cut.step for cut in cuts],
    }


@computed_once
def main_axis(op: Op) -> int:
    """The axis along which a `concatenate`, a `sort` or a `top_k` works, counted from 0."""
    return integer(op, "dimension", -1) % len(op.operands[0].type.shape)


class DotSide(NamedTuple):
    """The axes of one operand of a dot."""

    batching: Axes
    contracting: Axes

    def free_sizes(self, shape: Shape) -> list[int]:
        """The sizes of the axes that are neither batching nor contracting."""
        return [size for axis, size in enumerate(shape) if axis not in (*self.batching, *self.contracting)]


class DotDimensions(NamedTuple):
    lhs: DotSide
    rhs: DotSide

    @staticmethod
    @computed_once
    def of(op: Op) -> "DotDimensions":
        """Read a `dot`, a `dot_general` or a `chlo.ragged_dot`."""
        if op.kind == "dot":
            return DotDimensions(DotSide((), (len(op.operands[0].type.shape) - 1,)), DotSide((), (0,)))
        is_ragged = op.kind == "chlo.ragged_dot"
        found = struct_fields(op, "ragged_dot_dimension_numbers" if is_ragged else "dot_dimension_numbers")
        return DotDimensions(
            DotSide(found.get("lhs_batching_dimensions", ()), found.get("lhs_contracting_dimensions", ())),
            DotSide(found.get("rhs_batching_dimensions", ()), found.get("rhs_contracting_dimensions", ())),
        )

    @property
    def fields(self) -> dict[str, Axes]:
        return {
            "lhs_batching_dimensions": self.lhs.batching,
            "lhs_contracting_dimensions": self.lhs.contracting,
            "rhs_batching_dimensions": self.rhs.batching,
            "rhs_contracting_dimensions": self.rhs.contracting,
        }

    @property
    def attributes(self) -> dict[str, str]:
        return {"dot_dimension_numbers": format_struct("stablehlo.dot", self.fields)}


@dataclass(frozen=True)
class WindowAxis:
    """How a window slides along one axis."""

    size: int = 1
    stride: int = 1
    low: int = 0  # padding
    high: int = 0
    base_dilation: int = 1
    dilation: int = 1

    def count(self, extent: int) -> int:
        """How many windows fit along an axis of that length."""
        room = self.low + max((extent - 1) * self.base_dilation + 1, 0) + self.high
        reach = max((self.size - 1) * self.dilation + 1, 0)
        return 0 if room < max(reach, 1) else (room - reach) // self.stride + 1


Window = Sequence[WindowAxis]


def window_counts(window: Window, shape: Sequence[int]) -> Shape:
    """How many windows fit along each axis of the shape."""
    return tuple(axis.count(extent) for axis, extent in zip(window, shape, strict=True))


@computed_once
def window_of(op: Op) -> Window:
    """Read the window of a `reduce_window` or a `select_and_scatter`."""
    return _read_window(op, integers(op, "window_dimensions"), "base_dilations", "window_dilations")


def _read_window(op: Op, sizes: Sequence[int], *dilations: str) -> Window:
    """An empty list stands for the default, as an absent one does."""
    padding = integers(op, "padding") or [0, 0] * len(sizes)
    strides, base, own = (integers(op, name) or [1] * len(sizes) for name in ("window_strides", *dilations))
    return tuple(map(WindowAxis, sizes, strides, padding[::2], padding[1::2], base, own))


def window_attributes(window: Window, *, dilated: bool = True) -> dict[str, str]:
    """Write the attributes that `window_of` reads. Only a `reduce_window` is `dilated`."""
    names = ("base_dilations", "window_dilations") if dilated else ()
    return {"window_dimensions": i64_array(axis.size for axis in window), **_format_window(window, *names)}


def _format_window(window: Window, *dilations: str) -> dict[str, str]:
    pairs = [[axis.low, axis.high] for axis in window]
    gaps = [axis.base_dilation for axis in window], [axis.dilation for axis in window]
    return {
        "window_strides": i64_array(axis.stride for axis in window),
        "padding": f"dense<{pairs or ''}> : tensor<{len(window)}x2xi64>",
        **dict(zip(dilations, map(i64_array, gaps), strict=False)),
    }


@dataclass(frozen=True)
class ConvolutionDimensions:
    """A layout labels each axis: b for batch, f for feature, i and o for the kernel's, digits for space."""

    layouts: Sequence[Sequence[str]]  # of the input, the kernel and the result
    window: Window
    feature_groups: int = 1
    batch_groups: int = 1

    @staticmethod
    @computed_once
    def of(op: Op) -> "ConvolutionDimensions":
        lists = re.findall(r"\[(.*?)\]", op.attributes["dimension_numbers"])
        layouts, kernel = [re.findall(r"\w+", text) for text in lists], op.operands[1].type.shape
        spatial = [str(at) for at in range(len(kernel) - 2)]
        if list(map(set, layouts)) != [{*letters, *spatial} for letters in ("bf", "oi", "bf")]:
            raise Unsupported(f"the dimension numbers of this {op.name} cannot be read")
        sizes = [kernel[layouts[1].index(label)] for label in spatial]
        groups = (integer(op, f"{name}_group_count", 1) for name in ("feature", "batch"))
        return ConvolutionDimensions(
            layouts, _read_window(op, sizes, "lhs_dilation", "rhs_dilation"), *groups
        )

    @property
    def orders(self) -> list[list[int]]:
        """The axes of the input, the kernel and the result, ordered as (b, f, 0, ...) or (o, i, 0, ...)."""
        spatial = [str(at) for at in range(len(self.window))]
        return [
            [layout.index(label) for label in (*letters, *spatial)]
            for layout, letters in zip(self.layouts, ("bf", "oi", "bf"), strict=True)
        ]

    @property
    def attributes(self) -> dict[str, str]:
        lhs, rhs, result = (", ".join(layout) for layout in self.layouts)
        return {
            "dimension_numbers": f"#stablehlo.conv<[{lhs}]x[{rhs}]->[{result}]>",
            **_format_window(self.window, "lhs_dilation", "rhs_dilation"),
            "feature_group_count": format_attribute(self.feature_groups),
            "batch_group_count": format_attribute(self.batch_groups),
        }


# The names that each op gives to the fields of `IndexDimensions`, in their order.
_INDEX_FIELDS = {
    "gather": "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims "
    "start_index_map",
    "scatter": "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims "
    "scatter_dims_to_operand_dims",
}
_INDEX_ATTRIBUTES = {"gather": "dimension_numbers", "scatter": "scatter_dimension_numbers"}


class IndexDimensions(NamedTuple):
    """The dimension numbers of a gather or a scatter. "Slices" means its result or its updates."""

    window: Axes  # the axes of the slices that lie within one slice
    collapsed: Axes  # the axes of the operand that the slices lack
    operand_batching: Axes
    index_batching: Axes
    indexed: Axes  # the axis of the operand for each component of an index vector
    vector: int  # the axis of the indices that holds the vectors; their rank if each is a scalar

    @staticmethod
    @computed_once
    def of(op: Op) -> "IndexDimensions":
        kind = op.kind.removeprefix("dynamic_")
        found = struct_fields(op, _INDEX_ATTRIBUTES[kind])
        window, collapsed, operand, index, indexed = (
            found.get(key, ()) for key in _INDEX_FIELDS[kind].split()
        )
        return IndexDimensions(
            window, collapsed, operand, index, indexed, *found.get("index_vector_dim", (0,))
        )

    def attributes(self, kind: str) -> dict[str, str]:
        kind = kind.removeprefix("dynamic_")
        listed = dict(zip(_INDEX_FIELDS[kind].split(), self[:5], strict=True))
        return {
            _INDEX_ATTRIBUTES[kind]: format_struct(
                f"stablehlo.{kind}", {**listed, "index_vector_dim": self.vector}
            )
        }

    def slices_shape(self, batch: Axes, spans: Axes) -> Shape:
        """The shape of the slices, given the batch sizes of the indices and the sizes of one slice."""
        outer, inner = iter(batch), iter(spans)
        return tuple(next(inner if axis in self.window else outer) for axis in range(len(batch) + len(spans)))

    def spanned(self, rank: int) -> list[int]:
        """The axes of an operand of this rank that correspond to the `window` axes of the slices."""
        return [axis for axis in range(rank) if axis not in (*self.collapsed, *self.operand_batching)]
