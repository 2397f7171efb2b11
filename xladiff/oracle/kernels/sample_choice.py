"""Choosing the rows of large outputs that are judged, by what the reference costs for them."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.ir import Block, Graph, Op, counted_trips, with_sizes
from xladiff.ops import definition
from xladiff.oracle.kernels.sampled_graph import Selection, sampled, whole

_FEWEST_INDICES = 2
_NARROWING = 8  # `narrowed_to` keeps one index in this many
_WORTH_MORE_ROWS = 1.3  # a sample may cost this many times the least, to hold more rows
# BLAS does this many multiply-adds in the time that an elementwise op takes for one element.
_PRODUCTS_PER_ELEMENT = 200
# A small op in a loop costs as much as this many elements.
_ELEMENTS_PER_OP = 500
_UNKNOWN_TRIPS = 100


def cost_of(graph: Graph) -> float:
    """What a noisy run of a graph without calls costs, in elements of an elementwise op."""
    scalars = {op.result: op.literal for op in graph.walk() if op.literal is not None and not op.literal.ndim}

    def of_block(block: Block, least: int) -> float:
        return sum(max(of_op(op), least) for op in block.ops)

    def of_op(op: Op) -> float:
        found, size = definition(op), max((value.type.size for value in op.results), default=0)
        read = sum(value.type.size for value in op.operands)
        if found.is_control:
            trips = (counted_trips(op, scalars) or _UNKNOWN_TRIPS) if found.is_loop else 1
            return trips * sum(of_block(region, _ELEMENTS_PER_OP) for region in op.regions)
        if found.is_contraction and found.terms:
            return size * (3 + found.terms(op) / _PRODUCTS_PER_ELEMENT) + read
        if found.only_copies or op.kind == "convert":
            return size / 4
        return size if found.is_elementwise else 2 * read

    return of_block(graph.main, 0) + sum(value.type.size for value in graph.main.returns)


def choose_sample(graph: Graph, budget: float, rng: np.random.Generator) -> list[Selection]:
    """For each output, as many rows as the budget allows. It may be exceeded where no op can be cut."""
    outputs, everything = graph.main.returns, list(map(whole, graph.main.returns))
    if cost_of(graph) <= budget:
        return everything
    sample = []
    for output in outputs:
        alone = Graph(replace(graph.main, returns=(output,)), graph.functions)
        counts = zip(output.type.shape, _affordable_shape(alone, budget / len(outputs)), strict=True)
        sample.append(tuple(_spread_over(size, count, rng) for size, count in counts))
    # If the outputs share a large part that cannot be cut, sampling saves little, so judge everything.
    return everything if cost_of(sampled(graph, sample)) > 0.8 * cost_of(graph) else sample


def _affordable_shape(graph: Graph, budget: float) -> tuple[int, ...]:
    """How many indices to keep along each axis of the graph's one output."""
    shape = kept = graph.main.returns[0].type.shape

    @functools.cache
    def cost(counts: Sequence[int]) -> float:
        pairs = zip(counts, shape, strict=True)
        selection = tuple(None if count == size else tuple(range(count)) for count, size in pairs)
        return cost_of(sampled(graph, [selection]))

    while (now := cost(kept)) > budget:
        axes = [axis for axis, count in enumerate(kept) if count > _FEWEST_INDICES]
        halved = [with_sizes(kept, axis, max(kept[axis] // 2, _FEWEST_INDICES)) for axis in axes]
        cheapest = min(halved, key=cost, default=kept)
        if now - cost(cheapest) < now / 50:
            break
        kept = cheapest
    # An axis that was halved early may cost next to nothing once the others are short.
    limit = max(budget, _WORTH_MORE_ROWS * now)
    for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
        while kept[axis] < shape[axis]:
            doubled = with_sizes(kept, axis, min(2 * kept[axis], shape[axis]))
            if cost(doubled) > limit:
                break
            kept = doubled
    return kept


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
