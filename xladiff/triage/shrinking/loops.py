"""Simpler bodies, for a fault that needs its loop or branch and so cannot be taken out of it."""

from collections.abc import Iterator

from xladiff.ir.editing import instantiated
from xladiff.model.testcase import Testcase
from xladiff.ops.registry import definition
from xladiff.triage.shrinking.search import Search
from xladiff.triage.shrinking.values import counting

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
                yield from (search.replacing(op, *instantiated(arm, [])) for arm in op.regions)
            # A scalar may be what ends the loop.
            elif all(value.type.shape for value in op.results):
                data = {value: search.best.known.get(value, counting(value.type)) for value in op.results}
                yield search.replacing(op, [], op.results, data)

    search.exhaust(candidates)
