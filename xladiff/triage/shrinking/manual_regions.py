"""Shrinking a program to the body of one of its manual regions."""

from collections.abc import Iterator, Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ir import KEY, MANUAL, Graph, Op, Sharding, Value, uses
from xladiff.model import Testcase
from xladiff.ops import communication_in
from xladiff.oracle import outputs_of
from xladiff.sharding import ManualRegion, constrained, is_split, unsharded
from xladiff.triage.shrinking.search import Search, greedy
from xladiff.triage.shrinking.shardings import placement_of

_MOST_SHARDS_TRIED = 8


@greedy
def enter_manual_regions(search: Search) -> Iterator[Testcase]:
    """Replace a region by its body on one shard. What other devices would send becomes an argument."""
    if search.testcase.graph.replicas > 1 or not search.best.truth:
        return
    for op in search.testcase.main.ops:
        if op.name == MANUAL and search.best.known.keys() >= set(op.operands):
            yield from _bodies(search, ManualRegion.of(op, search.testcase.graph))


def _bodies(search: Search, region: ManualRegion) -> Iterator[Testcase]:
    graph, body = search.testcase.graph, region.body
    communicates = communication_in(graph)
    local = [op for op in body.ops if not communicates(op)]
    exchanges = [op for op in body.ops if communicates(op)]
    given = [*body.arguments, *(value for op in exchanges for value in op.results)]
    operands = [search.best.known[value] for value in region.op.operands]
    stacks = search.runner.in_worker(_stacks, graph, *region.returning(body.ops, given), operands)
    wanted = {*body.returns, *(value for op in exchanges for value in uses(op))}
    returns = [value for op in local for value in op.results if value in wanted]
    outside = placement_of(search.runner, graph)
    inside = {
        argument: {KEY: region.free_part(sharding).attribute}
        for argument, operand in zip(body.arguments, region.op.operands, strict=True)
        for sharding in Sharding.parse_all(outside.get(operand, {}).get(KEY, ""))
    }
    pins = {value: each for value, each in inside.items() if is_split(each)}
    for row in range(min(region.count, _MOST_SHARDS_TRIED)):
        known = {value: np.asarray(stack[row]) for value, stack in zip(given, stacks, strict=True)}
        part = Testcase.of_ops(graph, local, returns, known)
        yield Testcase(constrained(part.graph, pins), part.inputs)


def _stacks(graph: Graph, op: Op, stacks: Sequence[Value], operands: Sequence[Array]) -> Sequence[Array]:
    """What each device holds of the values that `op` returns, with a row for each device."""
    part = Testcase.of_ops(graph, [op], stacks, dict(zip(op.operands, operands, strict=True)))
    return outputs_of(unsharded(part.graph), part.inputs)
