"""Splitting a program into segments, each small enough for all its values to be in memory at once."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xladiff.base import Unsupported
from xladiff.ir import Op, Value, inlined, is_splat, producers_in, pruned, rewritten, uses
from xladiff.model import Testcase
from xladiff.ops import canonical_op, definition
from xladiff.sharding import with_regions_as_calls

_LEAST_WEIGHT_BYTES = 1 << 12
_MOST_PRINTED_BYTES = 1 << 18
_MOST_OPS = 3000  # compile time grows faster than the number of ops
_CONTEXT_DEPTH = 3


@dataclass(frozen=True)
class Segment:
    ops: tuple[Op, ...]
    context: tuple[Op, ...]  # ops of earlier segments that run again, since a fault may need them fused

    @cached_property
    def needs(self) -> set[Value]:
        """The values that earlier segments must return and judge, including the results of `context`."""
        ops = (*self.context, *self.ops)
        own = (*self.ops, *(op for op in self.context if op.literal is not None))
        return {value for op in ops for value in uses(op)} - {value for op in own for value in op.results}


def flattened(testcase: Testcase) -> Testcase:
    """Inlines calls and drops dead ops. An op that stands for a library function stays one op."""
    graph = pruned(testcase.graph)
    with contextlib.suppress(Unsupported):
        graph = inlined(graph, keep=lambda op: canonical_op(op) is not op)
    return with_weights_as_arguments(Testcase(with_regions_as_calls(graph), testcase.inputs))


def with_weights_as_arguments(testcase: Testcase) -> Testcase:
    """Turns large constants into arguments, so that they are not printed and parsed for each compile."""
    weights = {
        op.result: op.literal
        for op in testcase.main.walk()
        if op.literal is not None and op.literal.nbytes >= _LEAST_WEIGHT_BYTES and not is_splat(op.literal)
    }
    if sum(array.nbytes for array in weights.values()) <= _MOST_PRINTED_BYTES:
        return testcase
    main = rewritten(testcase.main, lambda op: ([], op.results) if weights.keys() & op.results else None)
    main = replace(main, arguments=(*main.arguments, *weights))
    return Testcase(replace(testcase.graph, main=main), (*testcase.inputs, *weights.values()))


def split(testcase: Testcase, bytes_for: Callable[[Op], int], budget: int) -> list[Segment]:
    runs: list[list[Op]] = [[]]
    arguments, used, count = set(testcase.main.arguments), 0, 0
    for op in testcase.main.ops:
        weights = arguments.intersection(uses(op))
        arguments -= weights
        size = bytes_for(op) + sum(value.type.nbytes for value in weights)
        if runs[-1] and (used + size > budget or count >= _MOST_OPS):
            runs, used, count = [*runs, []], 0, 0
        runs[-1].append(op)
        used, count = used + size, count + 1
    return [segment_of(testcase, run, budget) for run in runs if run]


def segment_of(testcase: Testcase, ops: Sequence[Op], budget: int) -> Segment:
    producers = producers_in(op for op in testcase.main.ops if not definition(op).is_control)
    inside, frontier, room = set(ops), list(ops), budget // 2
    for depth in range(_CONTEXT_DEPTH + 1):
        earlier = dict.fromkeys(producers[v] for op in frontier for v in uses(op) if v in producers)
        frontier = []
        for op in (op for op in earlier if op not in inside):
            size = sum(value.type.nbytes for value in op.operands + op.results)
            if op.literal is not None or (depth < _CONTEXT_DEPTH and size <= room):
                inside.add(op)
                frontier.append(op)
                room -= size
    context = inside.difference(ops)
    return Segment(tuple(ops), tuple(op for op in testcase.main.ops if op in context))
