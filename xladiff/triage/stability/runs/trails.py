"""Follows single elements of the outputs back through a run, from each to one that it was made from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ops.step import Step
from xladiff.triage.stability.runs.digits import Origin, Pair, Position
from xladiff.triage.stability.runs.paired_run import Execution, PairedRun
from xladiff.triage.stability.runs.sources import OperandElements, Sources

_MOST_RERUNS = 6


class Follower(Protocol):
    def step_back(
        self, execution: Execution, result: int, index: int, sources: Sequence[OperandElements]
    ) -> Position | None:
        """Told of an op that computed the element. Gives the element to go on with, if any."""

    def instead_of_data(self, execution: Execution) -> Position | None:
        """Told of an op that only copied the element. May give an element of its indices to go on with."""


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

    def step(self, execution: Execution) -> Step:
        return self.run.arithmetic.step(execution.op)

    def trace_back(self, trails: Sequence[Trail[AnyFollower]]) -> None:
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
        step = self.step(execution)
        if execution.results:
            sources = finder.of(step, execution)
            return [
                each.follower.step_back(
                    execution, each.origin[1], each.index, sources(each.origin[1], each.index)
                )
                for each in trails
            ]
        if step.op.kind == "optimization_barrier":
            return [(execution.operands[each.origin[1]].origin, each.index) for each in trails]
        copied = finder.of_copy(step, execution, np.array([each.index for each in trails]))
        return [
            trail.follower.instead_of_data(execution) or (execution.operands[operand].origin, index)
            for trail, (operand, index) in zip(trails, copied, strict=True)
        ]


def spread_over(indices: Array, count: int) -> list[int]:
    """So many of them, evenly apart."""
    count = min(count, len(indices))
    return [int(indices[(2 * at + 1) * len(indices) // (2 * count)]) for at in range(count)]
