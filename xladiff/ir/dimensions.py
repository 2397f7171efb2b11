"""The attributes that say what each axis of a dot, a convolution, a window, a gather or a scatter is for.

Each record is read from an op once, and can spell itself as attributes again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xladiff.base.errors import Unsupported
from xladiff.ir.attributes import format_struct, i64, i64_array, integer, integers, struct_fields
from xladiff.ir.graph import Op, computed_once

Axes = Sequence[int]
Shape = tuple[int, ...]


def padded_shape(shape: Shape, low: Axes, high: Axes, interior: Axes) -> Shape:
    amounts = zip(shape, low, high, interior, strict=True)
    return tuple(before + size + max(size - 1, 0) * gap + after for size, before, after, gap in amounts)


def with_sizes(shape: Shape, axis: int, *sizes: int) -> Shape:
    """With these sizes, or none, in the place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


class DotSide(NamedTuple):
    """The axes of one operand of a dot."""

    batching: Axes
    contracting: Axes

    def free_sizes(self, shape: Shape) -> list[int]:
        return [size for axis, size in enumerate(shape) if axis not in (*self.batching, *self.contracting)]


class DotDimensions(NamedTuple):
    lhs: DotSide
    rhs: DotSide

    @staticmethod
    @computed_once
    def of(op: Op) -> "DotDimensions":
        """Of a `dot`, a `dot_general` or a `chlo.ragged_dot`."""
        if op.kind == "dot":
            return DotDimensions(DotSide((), (len(op.operands[0].type.shape) - 1,)), DotSide((), (0,)))
        found = struct_fields(op, f"{'ragged_' * (op.kind == 'chlo.ragged_dot')}dot_dimension_numbers")
        lhs, rhs = (
            DotSide(*(found.get(f"{side}_{role}_dimensions", ()) for role in DotSide._fields))
            for side in DotDimensions._fields
        )
        return DotDimensions(lhs, rhs)

    @property
    def fields(self) -> dict[str, Axes]:
        return {
            f"{name}_{role}_dimensions": axes
            for name, side in self._asdict().items()
            for role, axes in side._asdict().items()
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

    def places(self, extent: int) -> int:
        """How many windows fit along an axis of that length."""
        room = self.low + max((extent - 1) * self.base_dilation + 1, 0) + self.high
        reach = max((self.size - 1) * self.dilation + 1, 0)
        return 0 if room < max(reach, 1) else (room - reach) // self.stride + 1


Window = Sequence[WindowAxis]


def window_counts(window: Window, shape: Sequence[int]) -> Shape:
    return tuple(axis.places(extent) for axis, extent in zip(window, shape, strict=True))


@computed_once
def window_of(op: Op) -> Window:
    """Of a `reduce_window` or a `select_and_scatter`."""
    return _read_window(op, integers(op, "window_dimensions"), "base_dilations", "window_dilations")


def _read_window(op: Op, sizes: Sequence[int], *dilations: str) -> Window:
    padding = integers(op, "padding", [0, 0] * len(sizes))
    strides, base, own = (integers(op, name, [1] * len(sizes)) for name in ("window_strides", *dilations))
    return tuple(map(WindowAxis, sizes, strides, padding[::2], padding[1::2], base, own))


def window_attributes(window: Window, *, dilated: bool = True) -> dict[str, str]:
    """A `select_and_scatter` has no dilations."""
    names = ("base_dilations", "window_dilations") if dilated else ()
    return {"window_dimensions": i64_array(axis.size for axis in window), **_spell_window(window, *names)}


def _spell_window(window: Window, *dilations: str) -> dict[str, str]:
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
        """The axes of the input as (b, f, 0, ...), of the kernel as (o, i, 0, ...), and of the result."""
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
            **_spell_window(self.window, "lhs_dilation", "rhs_dilation"),
            "feature_group_count": i64(self.feature_groups),
            "batch_group_count": i64(self.batch_groups),
        }


_INDEX_FIELDS = {
    "gather": "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims "
    "start_index_map",
    "scatter": "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims "
    "scatter_dims_to_operand_dims",
}
_INDEX_ATTRIBUTES = {"gather": "dimension_numbers", "scatter": "scatter_dimension_numbers"}


class IndexDimensions(NamedTuple):
    """Of a gather or a scatter. Its slices are the gather's result, or the scatter's updates."""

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
        """From the sizes of the indices' batch axes, and those of one slice."""
        outer, inner = iter(batch), iter(spans)
        return tuple(next(inner if axis in self.window else outer) for axis in range(len(batch) + len(spans)))

    def spanned(self, rank: int) -> list[int]:
        """The axes of the operand that `window` stands for."""
        return [axis for axis in range(rank) if axis not in (*self.collapsed, *self.operand_batching)]
