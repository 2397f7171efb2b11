"""The fewest ops that give the outputs their digits back when they are computed in a wider type."""

import contextlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, Element
from xladiff.ir import Graph, Op, Value
from xladiff.ops import canonical_op, definition, narrow
from xladiff.oracle import CALIBRATION, Budget
from xladiff.triage.stability.runs.arithmetic import F32, F64, Arithmetic
from xladiff.triage.stability.runs.digits import Pair, lost_elements, right_digits
from xladiff.triage.stability.runs.paired_run import PairedRun, SingleRun

# A run costs about as much for each op as for this many elements.
_ELEMENTS_OF_A_STEP = 2000
_WORK = 1e8  # for all runs together, in elements
_MANY_STEPS = 20_000  # a program with more op evaluations than this gets fewer runs
_LEAST_RUNS, _MOST_RUNS = 8, 200


class Widening(NamedTuple):
    """Ops to compute in a wider type. It is not minimal if the search ran out of runs."""

    type: Element
    ops: tuple[Op, ...]
    digits: Mapping[int, float]  # the right digits of each output that it mends
    is_minimal: bool


class _OutOfRuns(Exception):
    pass


@dataclass
class RemedySearch:
    run: PairedRun
    outputs: Mapping[int, Pair]  # the outputs that lose digits
    lost: Mapping[int, Array]  # their lost elements
    # For each output, the elements that can be mended, and the relative error that they must get under.
    _goals: dict[int, tuple[Array, float]] = field(default_factory=dict)

    def fewest(self, suspects: Sequence[Op]) -> Widening | None:
        """The fewest ops to widen, sought first near the `suspects`. None if no wider type helps."""
        work = self.run.budget.taken * _ELEMENTS_OF_A_STEP + self.run.elements
        least = _LEAST_RUNS // 2 if self.run.budget.taken > _MANY_STEPS else _LEAST_RUNS
        self._runs_left = max(least, min(_MOST_RUNS, int(_WORK / work)))
        self._arithmetic = Arithmetic(self.run.graph, Budget(None))
        best = None
        for wide in (F32, F64):
            ops = [op for op in self.run.latest if self._is_narrower(op, wide)]
            if ops and len(self._goals) < len(self.outputs) and (found := self._outputs_with(set(ops), wide)):
                goals = {at: goal for at, pair in found.items() if (goal := _goal(pair, self.lost[at]))}
                if len(goals) > len(self._goals):
                    self._goals = goals
                    best = Widening(wide, tuple(ops), self._digits(found), False)
        if best is None:
            return None
        self._best = best
        with contextlib.suppress(_OutOfRuns):
            self._shrink(_by_line(self.run.graph, best.ops, suspects))
            return self._best._replace(is_minimal=True)
        return self._best

    def _is_narrower(self, op: Op, wide: Element) -> bool:
        op = canonical_op(op)
        elements = [value.type.element for value in op.results]
        is_narrow = any(each.is_inexact and each.part.bits < wide.bits for each in elements)
        return is_narrow and self._arithmetic.rounds(op) and self._arithmetic.widened(op, wide) is not op

    def _digits(self, found: Mapping[int, Pair]) -> dict[int, float]:
        return {at: right_digits(found[at], self.lost[at]) for at in self._goals}

    def _shrink(self, lines: Sequence[Sequence[Op]]) -> None:
        """Drop whole lines of the source that are not needed, and then single ops of the others."""

        def works(groups: Sequence[Sequence[Op]]) -> bool:
            return self._works([op for group in groups for op in group])

        count = 1
        while count < len(lines) and not works(lines[:count]):
            count *= 2
        needed = _minimal_subset(lines[:count], works)
        _minimal_subset([[op] for line in needed for op in line], works)

    def _works(self, ops: Sequence[Op]) -> bool:
        """Whether widening these ops meets the goals. The best widening so far is kept."""
        if not self._runs_left:
            raise _OutOfRuns
        self._runs_left -= 1
        found = self._outputs_with(set(ops), self._best.type)
        if found is None:
            return False
        if any(len(lost_elements(found[at].at(kept), goal)) for at, (kept, goal) in self._goals.items()):
            return False
        if len(ops) < len(self._best.ops):
            self._best = self._best._replace(ops=tuple(ops), digits=self._digits(found))
        return True

    def _outputs_with(self, widened: Collection[Op], wide: Element) -> dict[int, Pair] | None:
        """The outputs with these ops in the wide type. A value stays wide until a narrow op rounds it."""
        arithmetic = self._arithmetic

        def compute(owner: Op, op: Op, arrays: Sequence[Array], outer: Mapping[Value, Array]) -> list[Array]:
            is_wide = any(x.dtype != v.type.element.dtype for x, v in zip(arrays, op.operands, strict=True))
            if owner in widened or (is_wide and not arithmetic.rounds(op)):
                op = arithmetic.widened(op, wide)
            if is_wide or outer or owner in widened:
                arrays = [_in_type(x, v.type.element) for x, v in zip(arrays, op.operands, strict=True)]
                outer = {value: _in_type(x, value.type.element) for value, x in outer.items()}
            return arithmetic.rounded(op, arrays, outer)

        budget = Budget(4 * self.run.budget.taken)  # with more digits, a loop may take longer to converge
        results = SingleRun(self.run.graph, budget, compute).outputs(self.run.inputs)
        if results is None:
            return None
        return {at: x._replace(rounded=_in_type(results[at], x.element)) for at, x in self.outputs.items()}


def _goal(widest: Pair, lost: Array) -> tuple[Array, float] | None:
    """The elements that widening every op mends, and an error limit near its own. None if it fails."""
    limit, hopeless = widest.most_error, lost_elements(widest)
    if len(hopeless) > CALIBRATION.most_unmended_share * len(lost):
        return None
    kept = np.setdiff1d(np.arange(widest.rounded.size), hopeless)
    goals = limit**CALIBRATION.remedy_power, limit / 2
    return kept, next((goal for goal in goals if not len(lost_elements(widest.at(kept), goal / 2))), limit)


def reads_float_bits(graph: Graph) -> bool:
    """Whether an op reads a float's bits, so that no run shows what a wider type would do there."""
    return any(definition(op).reads_bits and op.operands[0].type.element.is_inexact for op in graph.walk())


def _in_type(array: Array, element: Element) -> Array:
    if array.dtype == element.dtype:
        return array
    return array.astype(element.dtype) if array.itemsize < element.dtype.itemsize else narrow(array, element)


def _by_line(graph: Graph, ops: Sequence[Op], suspects: Sequence[Op]) -> list[list[Op]]:
    """The ops of each line of the source. Lines near a suspect come first; later ones count as further."""
    numbers = {op: number for number, op in enumerate(graph.walk())}

    def distance(op: Op) -> int:
        gaps = (numbers[suspect] - numbers[op] for suspect in suspects)
        return min(gap if gap >= 0 else -2 * gap for gap in gaps)

    lines: dict[Hashable, list[Op]] = {}
    for op in sorted(ops, key=distance):
        lines.setdefault(op.location.rsplit(":", 1)[0] if op.location else op, []).append(op)
    return list(lines.values())


def _minimal_subset(
    groups: Sequence[Sequence[Op]], works: Callable[[Sequence[Sequence[Op]]], bool]
) -> list[Sequence[Op]]:
    """A subset of the groups that works, and from which none can be dropped. Early ones are preferred.

    This is Junker's QuickXplain, which takes a few runs for each group that stays.
    """

    def search(kept: list[Sequence[Op]], rest: Sequence[Sequence[Op]], is_new: bool) -> list[Sequence[Op]]:
        if is_new and works(kept):
            return []
        if len(rest) == 1:
            return list(rest)
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        of_second = search([*kept, *first], second, True)
        return [*search([*kept, *of_second], first, bool(of_second)), *of_second]

    return search([], groups, False)
