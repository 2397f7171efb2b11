"""A trail follows one output element back through a run, at each op to one element of one operand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from xladiff.base import Array
from xladiff.ir import Op
from xladiff.triage.stability.runs.digits import Origin, Pair, Position
from xladiff.triage.stability.runs.paired_run import Execution, PairedRun
from xladiff.triage.stability.runs.sources import OperandElements, Sources

_MOST_RERUNS = 6


@dataclass(frozen=True)
class Site:
    """One element of one execution's result, with the elements of the operands that it is made from."""

    execution: Execution
    result: int
    index: int  # flat
    sources: Sequence[OperandElements]

    @property
    def op(self) -> Op:
        return self.execution.op

    @property
    def whole(self) -> Pair:
        return self.execution.results[self.result]

    @property
    def value(self) -> Pair:
        return self.whole.item(self.index)

    @property
    def operands(self) -> list[Pair]:
        return [self.execution.operands[each.operand].at(each.indices) for each in self.sources]


class Follower(Protocol):
    """Chooses the way of one trail, and notes what it meets."""

    def step_back(self, site: Site) -> Position | None:
        """The element to go on with from an op that computes, or None to end the trail."""

    def instead_of_data(self, execution: Execution) -> Position | None:
        """At an op that only copies, an element of its indices to go on with, or None for the copied one."""


AnyFollower = TypeVar("AnyFollower", bound=Follower)


@dataclass
class Trail(Generic[AnyFollower]):
    output: int
    origin: Origin  # of the value that it has come to
    index: int  # flat, in that value
    follower: AnyFollower

    @property
    def is_at_input(self) -> bool:
        return self.origin[0] < 0


@dataclass(frozen=True)
class RecordedRun:
    """A finished run, and the means to record the executions that no longer fit its record."""

    run: PairedRun
    outputs: Sequence[Pair]
    again: Callable[[], PairedRun]

    def trace_back(self, trails: Sequence[Trail[AnyFollower]]) -> None:
        """Take all the trails back together, until each ends or reaches an input."""
        waiting: dict[int, list[Trail[AnyFollower]]] = {}

        def move(trail: Trail[AnyFollower], origin: Origin, index: int) -> None:
            trail.origin, trail.index = origin, index
            if not trail.is_at_input:
                waiting.setdefault(origin[0], []).append(trail)

        for trail in trails:
            move(trail, trail.origin, trail.index)
        finder = Sources()
        for execution in self._backwards(lambda: max(waiting, default=-1)):
            here = waiting.pop(execution.number)
            for trail, to in zip(here, self._steps_back(finder, execution, here), strict=True):
                if to is not None:
                    move(trail, *to)

    def _backwards(self, wanted: Callable[[], int]) -> Iterator[Execution]:
        """The execution that `wanted` names each time, from a new run where the record lacks it."""
        record, reruns = list(self.run.record), 0
        while (number := wanted()) >= 0:
            if number < record[0].number:
                if reruns == _MOST_RERUNS:
                    return
                record.clear()
                record, reruns = list(self.again().record_before(number + 1)), reruns + 1
            yield record[number - record[0].number]

    def _steps_back(
        self, finder: Sources, execution: Execution, trails: Sequence[Trail[AnyFollower]]
    ) -> Sequence[Position | None]:
        step = self.run.arithmetic.step(execution.op)
        if execution.results:
            sources = finder.of(step, execution)
            sites = (Site(execution, x.origin[1], x.index, sources(x.origin[1], x.index)) for x in trails)
            return [trail.follower.step_back(site) for trail, site in zip(trails, sites, strict=True)]
        if step.op.kind == "optimization_barrier":
            return [(execution.operands[each.origin[1]].origin, each.index) for each in trails]
        copied = finder.of_copy(step, execution, np.array([each.index for each in trails]))
        return [
            trail.follower.instead_of_data(execution) or (execution.operands[operand].origin, index)
            for trail, (operand, index) in zip(trails, copied, strict=True)
        ]


def spread_over(indices: Array, count: int) -> list[int]:
    """At most `count` of the indices, evenly apart."""
    count = min(count, len(indices))
    return [int(indices[(2 * at + 1) * len(indices) // (2 * count)]) for at in range(count)]
