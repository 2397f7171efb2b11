"""Faults that go away when every value is exposed, since they need ops to be fused."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from xladiff.auditing.tracer import Tracer
from xladiff.base.values.types import Array
from xladiff.ir.graph import Block, Value
from xladiff.ir.shardings import MANUAL
from xladiff.ops.annotations import is_per_device
from xladiff.ops.definition import Role
from xladiff.ops.precision import widen
from xladiff.ops.registry import definition
from xladiff.oracle import meaning
from xladiff.oracle.op_context import computes

_MOST_TRIED_ALONE = 12


def alternating(main: Block) -> Iterator[set[Value]]:
    """Two sets of values to hide. With one or the other, each op is fused with each op that feeds only it."""
    ops = list(main.walk())
    readers = Counter(value for op in ops for value in set(op.operands))
    depths: dict[Value, int] = {}
    for op in reversed(ops):
        depth = depths.get(op.results[0], 0) + computes(op) if op.results else 0
        depths |= {value: depth for value in op.operands if readers[value] == 1}
    candidates = [value for value in hideable(main) if value in depths]
    rounds = ({value for value in candidates if depths[value] % 2 == parity} for parity in (1, 0))
    return filter(None, rounds)


def hideable(main: Block) -> list[Value]:
    """The values that the reference can stand in for, and that no loop, branch or collective takes."""
    ops = list(main.walk())
    control = [op for op in ops if definition(meaning(op)).is_control or is_per_device(op)]
    needed = {*main.returns, *(value for op in control for value in op.operands)}
    needed.update(value for op in control for region in op.regions for value in region.returns)
    scalars = {
        inner
        for op in ops
        if not definition(op).is_control and op.kind != MANUAL
        for region in op.regions
        for inner in region.walk()
    }
    plain = (
        op
        for op in ops
        if definition(meaning(op)).role not in (Role.CONTROL, Role.COLLECTIVE, Role.OTHER)
        and op not in scalars
    )
    return [
        op.result for op in plain if len(op.results) == 1 and op.literal is None and op.result not in needed
    ]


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
    low = 0
    while most - low > 1:
        middle = (low + most) // 2
        low, most = (low, middle) if holds(middle) else (middle, most)
    return most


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
