"""Cutting a graph down to some rows of its outputs, and to the parts of the inputs that those need."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.ir import Graph, IndexDimensions, Op, Value, captured, integer, slice_ranges, with_sizes
from xladiff.ops import AttributeValues, Builder
from xladiff.oracle.kernels.axes import parallel_axes

Selection = tuple[tuple[int, ...] | None, ...]  # for each axis the indices that are kept, or None for all


def picked(array: Array, selection: Selection) -> Array:
    """The selected part of an array. An array that broadcasts one value stays without a copy."""
    for axis, indices in enumerate(selection):
        if indices is not None:
            part = list(indices) if array.strides[axis] else slice(len(indices))
            array = array[(slice(None),) * axis + (part,)]
    return array


def sampled(graph: Graph, selections: Sequence[Selection]) -> Graph:
    """A graph that returns only these parts of the outputs. The given graph must have no calls."""
    return _SampledGraphBuilder().build(graph, selections)


def sampled_program(
    graph: Graph, inputs: Sequence[Array], selections: Sequence[Selection]
) -> tuple[Graph, Sequence[Array]]:
    """The `sampled` graph, and the parts of the inputs that it takes."""
    if not any(map(any, selections)):
        return graph, inputs
    builder = _SampledGraphBuilder()
    part = builder.build(graph, selections)
    return part, [picked(inputs[at], selection) for at, selection in builder.inputs]


def whole(value: Value) -> Selection:
    return (None,) * len(value.type.shape)


def _covers(wide: Selection, narrow: Selection) -> bool:
    return all(a is None or a == b for a, b in zip(wide, narrow, strict=True))


def _widest(selections: Sequence[Selection]) -> list[Selection]:
    """The distinct selections that no other one covers."""
    distinct = list(dict.fromkeys(selections))
    return [each for each in distinct if not any(_covers(other, each) for other in distinct if other != each)]


def _cut_type(value: Value, selection: Selection) -> TensorType:
    sizes = zip(value.type.shape, selection, strict=True)
    return TensorType(tuple(size if kept is None else len(kept) for size, kept in sizes), value.type.element)


@dataclass(frozen=True)
class _Cut:
    """One op, computed for a part of its results."""

    result_part: Selection  # empty for the whole
    operand_parts: list[Selection]
    emit: Callable[[list[Value]], Sequence[Value]]  # from the parts of the operands to those of the results


class _SampledGraphBuilder(Builder):
    """A backward pass finds the parts of each value that are wanted, and a forward pass computes them.

    An op that cannot be cut is computed whole, and the parts are gathered from its result.
    """

    def __init__(self) -> None:
        super().__init__()
        self.inputs: list[tuple[int, Selection]] = []  # for each new argument, the input that it is a part of
        self._wanted: dict[Value, list[Selection]] = defaultdict(list)
        self._made: dict[Value, dict[Selection, Value]] = defaultdict(dict)

    def build(self, graph: Graph, selections: Sequence[Selection]) -> Graph:
        main = graph.main
        for value, selection in zip(main.returns, selections, strict=True):
            self._wanted[value].append(selection)
        cuts = [(op, cut) for op in reversed(main.ops) for cut in self._cuts(op)]
        arguments = []
        for at, value in enumerate(main.arguments):
            for selection in _widest(self._wanted[value]):
                # A value that stays whole keeps its identity, since a region may have captured it.
                arguments.append(Value(_cut_type(value, selection)) if any(selection) else value)
                self._made[value][selection] = arguments[-1]
                self.inputs.append((at, selection))
        for op, cut in reversed(cuts):
            results = cut.emit(list(map(self._part, op.operands, cut.operand_parts)))
            for old, new in zip(op.results, results, strict=True):
                self._made[old][cut.result_part or whole(old)] = new
        return Graph(self.block(arguments, map(self._part, main.returns, selections)), graph.functions)

    def _cuts(self, op: Op) -> list[_Cut]:
        """How the op gives the wanted parts of its results. The operands' parts become wanted in turn."""
        wanted = [selection for value in op.results for selection in self._wanted[value]]
        rules = {
            "constant": self._constant,
            "iota": self._iota,
            "reshape": self._reshape,
            "slice": self._slice,
        }
        if op.kind not in rules:
            axes = parallel_axes(op)
            wanted = [tuple(x if axis in axes else None for axis, x in enumerate(each)) for each in wanted]
            wanted = [each if axes else () for each in wanted]  # such an op's results may differ in rank
        rule = rules.get(op.kind, self._parallel)
        cuts = [rule(op, selection) if any(selection) else self._uncut(op) for selection in _widest(wanted)]
        for cut in cuts:
            for value, selection in zip(op.operands, cut.operand_parts, strict=True):
                self._wanted[value].append(selection)
            for value in captured(op):
                self._wanted[value].append(whole(value))
        return cuts

    def _uncut(self, op: Op) -> _Cut:
        operand_parts = list(map(whole, op.operands))
        return _Cut((), operand_parts, lambda operands: self.add(replace(op, operands=tuple(operands))))

    def _parallel(self, op: Op, selection: Selection) -> _Cut:
        operand_parts = [list(whole(value)) for value in op.operands]
        for axis, places in parallel_axes(op).items():
            for at, source in places:
                operand_parts[at][source] = selection[axis]

        def emit(operands: list[Value]) -> Sequence[Value]:
            results = tuple(Value(_cut_type(value, selection)) for value in op.results)
            return self.add(replace(op, operands=tuple(operands), results=results))

        return _Cut(selection, list(map(tuple, operand_parts)), emit)

    def _constant(self, op: Op, selection: Selection) -> _Cut:
        assert op.literal is not None
        literal = op.literal
        return _Cut(selection, [], lambda _: [self.constant(picked(literal, selection))])

    def _iota(self, op: Op, selection: Selection) -> _Cut:
        type, axis = _cut_type(op.result, selection), integer(op, "iota_dimension")
        indices = np.asarray(selection[axis] or range(type.shape[axis])).astype(type.element.dtype)
        row = indices.reshape([-1 if at == axis else 1 for at in range(len(type.shape))])
        return _Cut(selection, [], lambda _: [self.constant(np.broadcast_to(row, type.shape))])

    def _slice(self, op: Op, selection: Selection) -> _Cut:
        """A slice needs no op, since the part that it asks of its operand is already its result."""
        part: list[tuple[int, ...] | None] = []
        for taken, kept, size in zip(slice_ranges(op), selection, op.operands[0].type.shape, strict=True):
            if kept is None:
                part.append(None if len(taken) == size else tuple(taken))
            else:
                part.append(tuple(taken[at] for at in kept))
        return _Cut(selection, [tuple(part)], lambda operands: operands)

    def _reshape(self, op: Op, selection: Selection) -> _Cut:
        """A reshape merges and splits axes in groups. Each reads the smallest box that has its elements."""
        before, after = op.operands[0].type.shape, op.result.type.shape
        operand_parts: list[tuple[int, ...] | None] = [None] * len(before)
        boxes: list[int] = []  # the number of elements in each group's box
        places: list[tuple[int, ...] | None] = []  # the flat indices of the wanted ones in it
        for old, new in _groups(before, after):
            sizes, place = [before[axis] for axis in old], None
            if any(selection[axis] for axis in new):
                grid = np.ix_(*(selection[axis] or range(after[axis]) for axis in new))
                flat = np.ravel_multi_index(grid, [after[axis] for axis in new]).reshape(-1)
                found = [np.unique(each, return_inverse=True) for each in np.unravel_index(flat, sizes)]
                sizes = [len(kept) for kept, _ in found]
                for axis, (kept, _) in zip(old, found, strict=True):
                    operand_parts[axis] = None if len(kept) == before[axis] else tuple(kept.tolist())
                inside = np.ravel_multi_index([inverse for _, inverse in found], sizes)
                place = None if len(inside) == math.prod(sizes) else tuple(inside.tolist())
            boxes.append(math.prod(sizes))
            places.append(place)

        def emit(operands: list[Value]) -> Sequence[Value]:
            (value,) = operands
            if any(places):
                value = self._gathered(self.emit("reshape", [value], shape=boxes), tuple(places))
            return [self.emit("reshape", [value], shape=_cut_type(op.result, selection).shape)]

        return _Cut(selection, [tuple(operand_parts)], emit)

    def _part(self, value: Value, selection: Selection) -> Value:
        """The selected part of an original value. If it is not made yet, it is gathered from a wider one."""
        made = self._made[value]
        if selection not in made:
            wide = next(each for each in made if _covers(each, selection))
            rest = tuple(kept if done is None else None for done, kept in zip(wide, selection, strict=True))
            made[selection] = self._gathered(made[wide], rest)
        return made[selection]

    def _gathered(self, value: Value, selection: Selection) -> Value:
        for axis, kept in enumerate(selection):
            if kept is not None:
                shape = value.type.shape
                others = [at for at in range(len(shape)) if at != axis]
                dimensions = IndexDimensions(others, [axis], (), (), [axis], 1).attributes("gather")
                attributes: AttributeValues = {**dimensions, "slice_sizes": with_sizes(shape, axis, 1)}
                operands = value, self.constant(np.array(kept, np.int64))
                value = self.emit("gather", operands, attributes, shape=with_sizes(shape, axis, len(kept)))
        return value


def _groups(before: Sequence[int], after: Sequence[int]) -> list[tuple[range, range]]:
    """The shortest runs of axes, on both sides of a reshape, that hold equally many elements."""
    groups, old, new = [], 0, 0
    while old < len(before) and new < len(after):
        old_end, new_end = old + 1, new + 1
        while (left := math.prod(before[old:old_end])) != (right := math.prod(after[new:new_end])):
            old_end, new_end = old_end + (left < right), new_end + (right < left)
        groups.append((range(old, old_end), range(new, new_end)))
        old, new = old_end, new_end
    return groups
