"""Faults that go away when every value is exposed, since they need ops to be fused."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from xladiff.auditing.exposing.hiding import hideable
from xladiff.auditing.tracer import Tracer
from xladiff.base.values.types import Array
from xladiff.ir.graph import Value
from xladiff.ops.precision import widen

_MOST_TRIED_ALONE = 12


def least_to_hide(tracer: Tracer, plain: Sequence[Array], exposed: Sequence[Array]) -> list[Value] | None:
    """The fewest values that must stay hidden for the outputs to be like those of the plain run."""

    def shows(hidden: Sequence[Value]) -> bool:
        outputs = tracer.trace(set(hidden), judging=False)
        return outputs is not None and distance(outputs, plain) < distance(outputs, exposed)

    values = hideable(tracer.testcase.main)
    if not values or not shows(values):
        return None
    values = values[: _least(len(values), lambda count: shows(values[:count]))]
    values = values[-_least(len(values), lambda count: shows(values[-count:])) :]
    for value in values[1:-1] if len(values) <= _MOST_TRIED_ALONE else ():
        if shows(rest := [each for each in values if each is not value]):
            values = rest
    return values


def _least(most: int, holds: Callable[[int], bool]) -> int:
    """From 1 to `most`, for which it is known to hold."""
    return bisect_left(range(most), True, lo=1, key=holds)


def distance(one: Sequence[Array], other: Sequence[Array]) -> tuple[int, float]:
    """The number of NaNs and infinities that they do not share, and then the largest relative gap."""
    unshared, largest = 0, 0.0
    with np.errstate(all="ignore"):
        for x, y in zip(map(widen, one), map(widen, other), strict=True):
            finite = np.isfinite(x) & np.isfinite(y)
            unshared += int(np.count_nonzero(~finite & (x != y) & ~(np.isnan(x) & np.isnan(y))))
            scale = np.maximum(np.abs(x), np.abs(y)).max(where=finite, initial=0) or 1
            largest = max(largest, float(np.abs(x - y).max(where=finite, initial=0) / scale))
    return unshared, largest
