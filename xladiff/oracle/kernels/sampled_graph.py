"""A graph that computes only some rows of the outputs of another, from the parts of the inputs they need."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.attributes import i64_array, integer, integers
from xladiff.ir.control import counted_trips
from xladiff.ir.dimensions import IndexDimensions
from xladiff.ir.editing import captured
from xladiff.ir.graph import Block, Graph, Op, Value, constant
from xladiff.ops.registry import definition
from xladiff.oracle.kernels.axes import parallel_axes

Selection = tuple[tuple[int, ...] | None, ...]  # for each axis the indices that are kept, or None for all

_FEWEST_INDICES = 2
_NARROWING = 8
_WORTH_MORE_ROWS = 1.3
# BLAS does this many multiply-adds in the time that an elementwise op takes for one element.
_PRODUCTS_PER_ELEMENT = 200
# A small op in a loop costs as much as this many elements.
_ELEMENTS_PER_OP = 500
_UNKNOWN_TRIPS = 100


def picked(array: Array, selection: Selection) -> Array:
    """A constant that is one value, spread over a large shape, stays so."""
    for axis, indices in enumerate(selection):
        if indices is not None:
            part = list(indices) if array.strides[axis] else slice(len(indices))
            array = array[(slice(None),) * axis + (part,)]
    return array


@dataclass(frozen=True)
class SampledGraph:
    graph: Graph
    sources: list[tuple[int, Selection]]  # for each argument, the input that it is a part of

    def inputs(self, whole: Sequence[Array]) -> list[Array]:
        return [picked(whole[at], selection) for at, selection in self.sources]


def cost_of(graph: Graph) -> float:
    """In elements that a noisy run has to compute. The graph has no calls."""
    scalars = {op.result: op.literal for op in graph.walk() if op.literal is not None and not op.literal.ndim}

    def of_block(block: Block, least: int) -> float:
        return sum(max(of_op(op), least) for op in block.ops)

    def of_op(op: Op) -> float:
        found, size = definition(op), max((value.type.size for value in op.results), default=0)
        read = sum(value.type.size for value in op.operands)
        if found.is_control:
            trips = (counted_trips(op, scalars) or _UNKNOWN_TRIPS) if op.kind == "while" else 1
            return trips * sum(of_block(region, _ELEMENTS_PER_OP) for region in op.regions)
        if found.is_contraction and found.terms:
            return size * (3 + found.terms(op) / _PRODUCTS_PER_ELEMENT) + read
        return (
            size / 4
            if found.only_copies or op.kind == "convert"
            else size
            if found.is_elementwise
            else 2 * read
        )

    return of_block(graph.main, 0) + sum(value.type.size for value in graph.main.returns)


def choose_sample(graph: Graph, budget: float, rng: np.random.Generator) -> list[Selection]:
    """For each output, as many rows as the budget allows. It may be exceeded where no op can be cut."""
    shapes = [value.type.shape for value in graph.main.returns]
    counts = [list(shape) for shape in shapes]

    def cost(output: int, kept: Sequence[int]) -> float:
        selection = tuple(
            None if count == size else tuple(range(count))
            for count, size in zip(kept, shapes[output], strict=True)
        )
        alone = Graph(replace(graph.main, returns=(graph.main.returns[output],)), graph.functions)
        return cost_of(sampled(alone, [selection]).graph)

    for output, kept in enumerate(counts if cost_of(graph) > budget else ()):
        while (now := cost(output, kept)) > budget / len(shapes):
            halved = {
                axis: [*kept[:axis], max(count // 2, _FEWEST_INDICES), *kept[axis + 1 :]]
                for axis, count in enumerate(kept)
                if count > _FEWEST_INDICES
            }
            savings = {axis: now - cost(output, each) for axis, each in halved.items()}
            best = max(savings.values(), default=0)
            if best < now / 50:
                break
            kept[:] = halved[max(savings, key=savings.__getitem__)]
        # An axis that was halved early may cost next to nothing once the others are short.
        limit = max(budget / len(shapes), _WORTH_MORE_ROWS * now)
        for axis in sorted(range(len(kept)), key=lambda axis: -shapes[output][axis]):
            while kept[axis] < shapes[output][axis]:
                doubled = [*kept[:axis], min(2 * kept[axis], shapes[output][axis]), *kept[axis + 1 :]]
                if cost(output, doubled) > limit:
                    break
                kept[:] = doubled
    selections = [
        tuple(_spread_over(size, count, rng) for size, count in zip(shape, kept, strict=True))
        for shape, kept in zip(shapes, counts, strict=True)
    ]
    # Outputs that share a large part which cannot be cut would only gain the cost of cutting them.
    if cost_of(graph) <= budget or cost_of(sampled(graph, selections).graph) > 0.8 * cost_of(graph):
        return [(None,) * len(shape) for shape in shapes]
    return selections


def _spread_over(size: int, count: int, rng: np.random.Generator) -> tuple[int, ...] | None:
    """The ends, both sides of some edges of tiles, and one index from each of many equal stretches."""
    if count >= size:
        return None
    edges = [(size - 1) // tile * tile for tile in (128, 32)] + [128, 64, 32, 256]
    beside = [index for edge in edges for index in (edge, edge - 1) if 0 < index < size]
    fixed = [size - 1, *[0, *beside][: count // 3]]
    stretches = np.linspace(0, size - 1, count - len(fixed) + 1).astype(np.int64)
    return tuple(sorted({*fixed, *rng.integers(stretches[:-1], stretches[1:]).tolist()}))


def narrowed_to(sample: Sequence[Selection], output: int, index: Sequence[int]) -> list[Selection]:
    """A small part of a sample, with the element that has this index in it. Whole axes stay whole."""

    def few(kept: tuple[int, ...] | None, at: int) -> tuple[int, ...] | None:
        return kept and kept[at % _NARROWING :: _NARROWING]

    return [
        tuple(map(few, selection, index if at == output else [0] * len(selection)))
        for at, selection in enumerate(sample)
    ]


def sampled(graph: Graph, selections: Sequence[Selection]) -> SampledGraph:
    """Of a graph without calls. An op that cannot be cut is computed whole, and its result is cut."""
    return _SampledGraphBuilder(graph, selections).build()


def _whole(value: Value) -> Selection:
    return (None,) * len(value.type.shape)


def _covers(wide: Selection, narrow: Selection) -> bool:
    return all(a is None or a == b for a, b in zip(wide, narrow, strict=True))


def _cut_type(value: Value, selection: Selection) -> TensorType:
    sizes = zip(value.type.shape, selection, strict=True)
    return TensorType(tuple(size if kept is None else len(kept) for size, kept in sizes), value.type.element)


@dataclass(frozen=True)
class _Cut:
    """One op, computed for a part of its results."""

    gives: Selection
    needs: list[Selection]
    emit: Callable[[list[Value]], Sequence[Value]]


class _SampledGraphBuilder:
    def __init__(self, graph: Graph, selections: Sequence[Selection]) -> None:
        self._graph, self._selections = graph, selections
        self._wanted: dict[Value, list[Selection]] = {}
        self._made: dict[Value, dict[Selection, Value]] = {}
        self._ops: list[Op] = []

    def build(self) -> SampledGraph:
        main = self._graph.main
        for value, selection in zip(main.returns, self._selections, strict=True):
            self._want(value, selection)
        cuts = [(op, cut) for op in reversed(main.ops) for cut in self._cuts(op)]
        sources = [(at, kept) for at, value in enumerate(main.arguments) for kept in self._widest([value])]
        arguments = [self._define(main.arguments[at], kept) for at, kept in sources]
        for op, cut in reversed(cuts):
            results = cut.emit(list(map(self._part, op.operands, cut.needs)))
            for old, new in zip(op.results, results, strict=True):
                self._made.setdefault(old, {})[cut.gives or _whole(old)] = new
        returns = tuple(map(self._part, main.returns, self._selections))
        block = Block(tuple(arguments), tuple(self._ops), returns)
        return SampledGraph(Graph(block, self._graph.functions), sources)

    def _want(self, value: Value, selection: Selection) -> None:
        self._wanted.setdefault(value, []).append(selection)

    def _widest(
        self, values: Sequence[Value], passing: Callable[[int], bool] | None = None
    ) -> list[Selection]:
        wanted = {
            tuple(
                kept if passing is None or passing(axis) else None for axis, kept in enumerate(selection)
            ): 0
            for value in values
            for selection in self._wanted.get(value, ())
        }
        return [each for each in wanted if not any(_covers(other, each) for other in wanted if other != each)]

    def _define(self, value: Value, selection: Selection) -> Value:
        # A value that stays whole keeps its identity, since a region may have captured it.
        new = Value(_cut_type(value, selection)) if any(selection) else value
        self._made.setdefault(value, {})[selection] = new
        return new

    def _cuts(self, op: Op) -> list[_Cut]:
        if not any(value in self._wanted for value in op.results):
            return []
        special = {
            "constant": self._constant,
            "iota": self._iota,
            "reshape": self._reshape,
            "slice": self._slice,
        }
        axes = parallel_axes(op)
        passing = None if op.kind in special else axes.__contains__
        selections = self._widest(op.results, passing) if op.kind in special or axes else [()]
        cuts = [
            special.get(op.kind, self._parallel)(op, selection) if any(selection) else self._uncut(op)
            for selection in selections
        ]
        for cut in cuts:
            for value, selection in zip(op.operands, cut.needs, strict=True):
                self._want(value, selection)
        for value in captured(op) if op.regions else ():
            self._want(value, _whole(value))
        return cuts

    def _uncut(self, op: Op) -> _Cut:
        def emit(operands: list[Value]) -> Sequence[Value]:
            self._ops.append(replace(op, operands=tuple(operands)))
            return op.results

        return _Cut((), list(map(_whole, op.operands)), emit)

    def _parallel(self, op: Op, selection: Selection) -> _Cut:
        needs = [list(_whole(value)) for value in op.operands]
        for axis, places in parallel_axes(op).items():
            for at, source in places:
                needs[at][source] = selection[axis]

        def emit(operands: list[Value]) -> Sequence[Value]:
            results = tuple(Value(_cut_type(value, selection)) for value in op.results)
            self._ops.append(replace(op, operands=tuple(operands), results=results))
            return results

        return _Cut(selection, list(map(tuple, needs)), emit)

    def _constant(self, op: Op, selection: Selection) -> _Cut:
        assert op.literal is not None
        literal = op.literal
        return _Cut(selection, [], lambda _: [self._emit(constant(picked(literal, selection)))])

    def _iota(self, op: Op, selection: Selection) -> _Cut:
        type, axis = _cut_type(op.result, selection), integer(op, "iota_dimension")
        indices = np.asarray(selection[axis] or range(type.shape[axis])).astype(type.element.dtype)
        row = indices.reshape([-1 if at == axis else 1 for at in range(len(type.shape))])
        return _Cut(selection, [], lambda _: [self._emit(constant(np.broadcast_to(row, type.shape)))])

    def _slice(self, op: Op, selection: Selection) -> _Cut:
        bounds = (integers(op, name) for name in ("start_indices", "limit_indices", "strides"))
        needs = tuple(
            (None if len(taken) == size else tuple(taken))
            if kept is None
            else tuple(taken[at] for at in kept)
            for taken, kept, size in zip(
                map(range, *bounds), selection, op.operands[0].type.shape, strict=True
            )
        )
        return _Cut(selection, [needs], lambda operands: operands)

    def _reshape(self, op: Op, selection: Selection) -> _Cut:
        """Axes are merged and split in groups. A group gets the least box that holds what it needs."""
        before, after = op.operands[0].type.shape, op.result.type.shape
        needs: list[tuple[int, ...] | None] = [None] * len(before)
        boxes: list[int] = []
        places: list[tuple[int, ...] | None] = []
        for old, new in _groups(before, after):
            sizes, place = [before[axis] for axis in old], None
            if any(selection[axis] for axis in new):
                grid = np.ix_(*(selection[axis] or range(after[axis]) for axis in new))
                flat = np.ravel_multi_index(grid, [after[axis] for axis in new]).reshape(-1)
                found = [np.unique(each, return_inverse=True) for each in np.unravel_index(flat, sizes)]
                sizes = [len(kept) for kept, _ in found]
                for axis, (kept, _) in zip(old, found, strict=True):
                    needs[axis] = None if len(kept) == before[axis] else tuple(kept.tolist())
                inside = np.ravel_multi_index([inverse for _, inverse in found], sizes)
                place = None if len(inside) == math.prod(sizes) else tuple(inside.tolist())
            boxes.append(math.prod(sizes))
            places.append(place)

        def emit(operands: list[Value]) -> Sequence[Value]:
            (value,) = operands
            if any(places):
                value = self._taken(self._reshaped(value, tuple(boxes)), tuple(places))
            return [self._reshaped(value, _cut_type(op.result, selection).shape)]

        return _Cut(selection, [tuple(needs)], emit)

    def _reshaped(self, value: Value, shape: tuple[int, ...]) -> Value:
        return self._emit(Op("stablehlo.reshape", (value,), (Value(TensorType(shape, value.type.element)),)))

    def _part(self, value: Value, selection: Selection) -> Value:
        made = self._made[value]
        if selection not in made:
            wide = next(each for each in made if _covers(each, selection))
            rest = tuple(kept if done is None else None for done, kept in zip(wide, selection, strict=True))
            made[selection] = self._taken(made[wide], rest)
        return made[selection]

    def _taken(self, value: Value, selection: Selection) -> Value:
        for axis, kept in enumerate(selection):
            if kept is not None:
                shape = value.type.shape
                others = [at for at in range(len(shape)) if at != axis]
                attributes = IndexDimensions(others, [axis], (), (), [axis], 1).attributes("gather")
                attributes["slice_sizes"] = i64_array((*shape[:axis], 1, *shape[axis + 1 :]))
                result = Value(TensorType((*shape[:axis], len(kept), *shape[axis + 1 :]), value.type.element))
                indices = self._emit(constant(np.array(kept, np.int64)))
                value = self._emit(Op("stablehlo.gather", (value, indices), (result,), attributes))
        return value

    def _emit(self, op: Op) -> Value:
        self._ops.append(op)
        return op.result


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
