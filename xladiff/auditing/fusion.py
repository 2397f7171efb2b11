"""Faults that go away when every value is exposed, since they need ops to be fused."""

from bisect import bisect_left
from collections.abc import Sequence

from xladiff.auditing.exposing.hiding import hideable
from xladiff.auditing.tracer import Tracer
from xladiff.base import Array
from xladiff.ir import Value
from xladiff.oracle import overall_distance

_MOST_TRIED_ALONE = 12


def least_to_hide(tracer: Tracer, plain: Sequence[Array], exposed: Sequence[Array]) -> list[Value] | None:
    """The fewest values that must stay hidden for the outputs to be like those of the plain run."""

    def shows_fault(hidden: Sequence[Value]) -> bool:
        outputs = tracer.trace(set(hidden), judging=False)
        return outputs is not None and overall_distance(outputs, plain) < overall_distance(outputs, exposed)

    values = hideable(tracer.testcase.main)
    if not values or not shows_fault(values):
        return None
    # The shortest prefix that shows the fault, and then the shortest suffix of that.
    values = values[: bisect_left(range(len(values)), True, lo=1, key=lambda n: shows_fault(values[:n]))]
    values = values[-bisect_left(range(len(values)), True, lo=1, key=lambda n: shows_fault(values[-n:])) :]
    if len(values) <= _MOST_TRIED_ALONE:
        for value in values[1:-1]:
            if shows_fault(rest := [other for other in values if other is not value]):
                values = rest
    return values
