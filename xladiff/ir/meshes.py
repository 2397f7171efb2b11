"""Shardy's meshes: the partitions of a program as a grid with named axes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array

# Names keep MLIR's escapes. An axis is a name or a sub-axis, where `b:(2)4` is Shardy's `"b":(2)4`.
NAME = r'"((?:[^"\\]|\\.)*)"'
_SUB_AXIS = re.compile(r"(.*):\((\d+)\)(\d+)")


@dataclass(frozen=True)
class Mesh:
    axes: tuple[tuple[str, int], ...]  # each with its size, the major one first
    device_ids: tuple[int, ...] = ()  # in row-major order, if that is not 0, 1, 2, ...

    @staticmethod
    def parse(text: str) -> "Mesh":
        """Read `#sdy.mesh<["a"=2, "b"=4], device_ids=[...]>`."""
        ids = re.search(r"device_ids ?= ?\[([\d, ]*)\]", text)
        return Mesh(
            tuple((name, int(size)) for name, size in re.findall(NAME + r" ?= ?(\d+)", text)),
            tuple(map(int, re.findall(r"\d+", ids[1]))) if ids else (),
        )

    def __str__(self) -> str:
        axes = ", ".join(f'"{name}"={size}' for name, size in self.axes)
        return f"<[{axes}], device_ids={list(self.device_ids)}>" if self.device_ids else f"<[{axes}]>"

    @property
    def size(self) -> int:
        return math.prod(size for _, size in self.axes)

    def count(self, axes: Sequence[str]) -> int:
        """Into how many shards these axes split a dimension."""
        return math.prod(self._stride_and_size(axis)[1] for axis in axes)

    def positions(self, axes: Sequence[str]) -> Array:
        """For each partition, the index of its shard of a dimension that these axes split."""
        place = self._places()
        position = np.zeros_like(place)
        for stride, size in map(self._stride_and_size, axes):
            position = position * size + place // stride % size
        return position

    def groups(self, axes: Sequence[str]) -> Array:
        """Rows of partitions that differ only along these axes, each in the order of `positions`."""
        place = self._places()
        first = place - sum(
            place // stride % size * stride for stride, size in map(self._stride_and_size, axes)
        )
        return np.lexsort((self.positions(axes), first)).reshape(-1, self.count(axes))

    def _places(self) -> Array:
        """The row-major position of each partition in the grid."""
        return np.argsort(self.device_ids) if self.device_ids else np.arange(self.size)

    def _stride_and_size(self, axis: str) -> tuple[int, int]:
        names, sizes = [name for name, _ in self.axes], [size for _, size in self.axes]
        index = names.index(axis if axis in names else whole_axis(axis))
        stride = math.prod(sizes[index + 1 :])
        part = None if axis in names else _SUB_AXIS.fullmatch(axis)
        if part is None:
            return stride, sizes[index]
        return stride * sizes[index] // (int(part[2]) * int(part[3])), int(part[3])


def whole_axis(axis: str) -> str:
    """The name of the axis that a sub-axis is part of."""
    part = _SUB_AXIS.fullmatch(axis)
    return part[1] if part else axis


def parse_axes(text: str) -> tuple[str, ...]:
    """Read `{"a", "b":(1)2}`."""
    return tuple(name + part for name, part in re.findall(NAME + r"(:\(\d+\)\d+)?", text))


def format_axis(axis: str) -> str:
    """Write an axis or a sub-axis as Shardy does, with its name in quotes."""
    name = whole_axis(axis)
    return f'"{name}"{axis[len(name) :]}'
