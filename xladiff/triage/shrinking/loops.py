"""Simpler bodies, for a fault that needs its loop or branch and so cannot be taken out of it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.editing import expanded, rewritten_graph
from xladiff.ir.graph import Op, Value
from xladiff.model.testcase import Testcase
from xladiff.ops.registry import definition
from xladiff.triage.shrinking.search import Search

_MOST_INNER_OPS = 40


def simplify_bodies(search: Search) -> None:
    """A branch gives way to one of its arms, and any other op to an argument."""

    def candidates(search: Search) -> Iterator[Testcase]:
        testcase = search.testcase
        bodies = [
            region for op in testcase.main.walk() if definition(op).is_control for region in op.regions[-2:]
        ]
        inner = [op for body in bodies for op in body.ops if op.literal is None]
        for op in inner[::-1] if len(inner) <= _MOST_INNER_OPS else ():
            if op.kind in ("if", "case"):
                yield from (_replaced(testcase, op, *expanded(arm, []), {}) for arm in op.regions)
            # A scalar may be what ends the loop.
            elif all(value.type.shape for value in op.results):
                data = {value: search.best.known.get(value, _counting(value)) for value in op.results}
                yield _replaced(testcase, op, [], op.results, data)

    search.exhaust(candidates)


def _counting(value: Value) -> Array:
    return np.resize(np.arange(1, 8), value.type.shape).astype(value.type.element.dtype)


def _replaced(
    testcase: Testcase, old: Op, ops: Sequence[Op], results: Sequence[Value], data: Mapping[Value, Array]
) -> Testcase:
    graph = rewritten_graph(testcase.graph, lambda op: (ops, results) if op.results == old.results else None)
    return Testcase(graph, testcase.inputs).rebuilt(graph.main.ops, graph.main.returns, data)
