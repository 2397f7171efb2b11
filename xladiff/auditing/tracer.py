"""One pass over a program: each segment runs with its values exposed, and a worker judges them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xladiff.auditing.exposing.exposure import Exposure, Layout, exposed
from xladiff.auditing.exposing.hiding import with_what_they_imply
from xladiff.auditing.exposing.packing import unpacked
from xladiff.auditing.exposing.segments import Segment, segment_of, split
from xladiff.auditing.exposing.trip_counts import counting
from xladiff.auditing.findings import Finding, Place
from xladiff.auditing.isolation import Isolated, faults_alone
from xladiff.auditing.replaying.replay import replay
from xladiff.auditing.replaying.trace import Replayed, Trace, too_many_trips
from xladiff.auditing.runner import OutOfTime, Runner
from xladiff.base import Array, Rounding, TensorType, Timeout, XladiffError, report_progress
from xladiff.ir import Block, Op, Value, uses
from xladiff.model import Run, Testcase
from xladiff.oracle import Cause

LEAST_SEGMENT_BYTES = 192 << 20
_MOST_WINDOWS = 64
_MOST_CALLS = 500_000  # oracle calls for one segment, after which no more loop trips are judged
_MOST_SPLITS = 16
_MOST_RECOUNTS = 8  # each costs a compile
_LEAST_OPS_TO_COUNT = 200  # with fewer, it is quicker to guess the trips of loops and compile again


@dataclass
class Tracer:
    runner: Runner
    testcase: Testcase  # with its calls inlined
    # The outputs whose difference is to be explained. If any are given, one miscompile that reaches them is
    # enough, and the ops that round differently keep an excerpt, as faults do.
    explained: Collection[int] = ()
    implied: Collection[Value] = ()  # values that are never exposed, since their readers would show a fault
    found: Replayed = field(default_factory=Replayed)
    why_stopped: str = ""  # for the last pass that did not get to the program's end

    def __post_init__(self) -> None:
        self._budget = max(LEAST_SEGMENT_BYTES, sum(array.nbytes for array in self.testcase.inputs) // 2)
        self._layout = Layout(self.testcase.graph, self._budget, self.implied)
        self._segments = split(self.testcase, self._layout.bytes_for, self._budget)
        self._splits = 0
        self.ops = list(self.testcase.main.walk())
        self.numbers = {op: number for number, op in enumerate(self.ops)}
        self.reach = _outputs_reached(self.testcase.main, self.numbers)
        self._decisive = {at for at, reached in enumerate(self.reach) if set(reached) & set(self.explained)}

    @property
    def faults(self) -> list[Finding]:
        return [each for each in self.found.findings.values() if each.rounding is Rounding.BEYOND]

    @property
    def _is_decided(self) -> bool:
        return any(each.cause is Cause.MISCOMPILE and each.number in self._decisive for each in self.faults)

    def trace(
        self, hidden: Collection[Value] = (), judging: bool = True, inputs: Sequence[Array] | None = None
    ) -> tuple[Array, ...] | None:
        """The program's outputs, or None if it did not get to its end. What it finds goes to `found`."""
        main, done = self.testcase.main, 0
        live = dict(zip(main.arguments, inputs or self.testcase.inputs, strict=True))
        while done < len(self._segments):
            later = {value for segment in self._segments[done + 1 :] for value in segment.needs}
            later.update(main.returns)
            report_progress(f"auditing part {done + 1} of {len(self._segments)}" + ", fused" * bool(hidden))
            try:
                live |= self._segment(self._segments[done], live, later, hidden, judging)
            except (OutOfTime, XladiffError) as error:
                if self._try_halving(done, error):
                    return self.trace(hidden, judging, inputs)
                self.why_stopped = error.message
                if judging and not hidden:
                    self._give_up(self._segments[done:], error.message)
                return None
            live, done = {value: live[value] for value in later if value in live}, done + 1
        return tuple(live[value] for value in main.returns)

    def _try_halving(self, at: int, error: Exception) -> bool:
        """Splits the failed segment in two if that may help, since each half may still compile."""
        ops = self._segments[at].ops
        if isinstance(error, OutOfTime | Timeout) or len(ops) < 2 or self._splits >= _MOST_SPLITS:
            return False
        halves = ops[: len(ops) // 2], ops[len(ops) // 2 :]
        self._segments[at : at + 1] = [segment_of(self.testcase, half, 0) for half in halves]
        self._splits += 1
        return True

    def _give_up(self, segments: list[Segment], why: str) -> None:
        for op in (op for segment in segments for op in segment.ops if op.literal is None):
            self.found.note(Finding(Place.of(op), Rounding.UNKNOWN, evidence=why, number=self.numbers[op]))

    def _segment(
        self,
        segment: Segment,
        live: Mapping[Value, Array],
        later: set[Value],
        hidden: Collection[Value],
        judging: bool,
    ) -> dict[Value, Array]:
        """Runs one segment, and returns the values that the program's end or a later segment needs."""
        made = dict.fromkeys(value for op in segment.ops for value in op.results)
        outputs = [value for value in self.testcase.main.returns if value in made]
        returns = dict.fromkeys([*outputs, *(value for value in made if value in later)])
        part = self.testcase.rebuilt([*segment.context, *segment.ops], list(returns), live)
        part = replace(part, inputs=tuple(live[value] for value in part.main.arguments))
        if not returns:
            return {}
        inner = {value for op in part.main.walk() for value in op.results if value not in returns}
        unexposed = inner & {*hidden, *self.implied}
        if judging:
            fused = (
                with_what_they_imply(inner.intersection(hidden), self.implied, part.main) if hidden else None
            )
            values = self._judged_run(part, set(segment.context), unexposed, fused)
        else:
            values = self._run(exposed(part, self._layout, unexposed), 0)[-1]
        return {value: values[value] for value in returns}

    def _judged_run(
        self,
        part: Testcase,
        context: Collection[Op],
        hidden: Collection[Value],
        fused: Collection[Value] | None,
    ) -> dict[Value, Array]:
        numbers = {op: self.numbers[op] for op in part.main.walk() if op not in context}
        opened = {op for op in numbers if op in self._layout.depths}
        calls_before, excused = self.found.calls, list[Isolated]()
        for first, exposure, values in self._windows(part, hidden):
            loops, decision = (exposure.counters, exposure.capacities), (self._decisive, self._is_decided)
            excused += self._judge(
                Trace(part, values, *loops, opened, numbers, hidden, fused, first, *decision)
            )
            if self._is_cut_short(exposure, values, first, self.found.calls - calls_before):
                break
        # This comes last, so that the windows of a loop run one after another and share one compile.
        self._judge_alone(excused)
        return values

    def _windows(
        self, part: Testcase, hidden: Collection[Value]
    ) -> Iterator[tuple[int, Exposure, dict[Value, Array]]]:
        """The exposed runs, each with its first recorded trip. A long loop is recorded in several runs."""
        self._count_trips(part)
        layout, first, recounts = self._layout, 0, 0
        exposure = exposed(part, layout, hidden)
        while True:
            runs = self._run(exposure, first)
            # An inner loop's count is seen only in the recorded trips of the loops around it.
            counts = exposure.trips(runs[-1])
            longer = {loop: count for loop, count in counts.items() if count > layout.trips[loop]}
            if longer and (recounts := recounts + 1) <= _MOST_RECOUNTS:
                layout.trips |= longer
                exposure = exposed(part, layout, hidden)
                continue
            yield from ((first, exposure, values) for values in runs)
            long = self._long_loops(exposure, runs[-1])
            first += min((exposure.capacities[loop] for loop in long), default=1)
            if first >= max(long.values(), default=0):
                return

    def _count_trips(self, part: Testcase) -> None:
        layout, ops = self._layout, list(part.main.walk())
        if layout.uncounted.isdisjoint(ops) or len(ops) < _LEAST_OPS_TO_COUNT:
            return
        testcase, loops = counting(part, layout.depths)
        counts = _checked_run(self.runner, testcase, testcase.inputs).outputs if loops else ()
        for loop, count in zip(loops, counts, strict=True):
            # The exposed program rounds differently, and so may take more trips.
            most, seen = 2 * int(count.max()) + 1, int(count.max())
            layout.trips[loop] = (
                most if loop in layout.uncounted else max(seen, min(most, layout.trips[loop]), 1)
            )
        layout.uncounted -= set(ops)

    def _long_loops(self, exposure: Exposure, values: Mapping[Value, Array]) -> dict[Op, int]:
        """The outermost loops that made more trips than one run records, with their numbers of trips."""
        counts, outermost = exposure.trips(values).items(), self._layout.outermost
        return {loop: n for loop, n in counts if loop in outermost and n > exposure.capacities[loop]}

    def _is_cut_short(
        self, exposure: Exposure, values: Mapping[Value, Array], first: int, calls: int
    ) -> bool:
        long = self._long_loops(exposure, values)
        step = min((exposure.capacities[loop] for loop in long), default=1)
        if not long or (exposure.is_windowed and calls <= _MOST_CALLS and first < step * _MOST_WINDOWS):
            return False
        for loop, count in long.items():
            if count > first + step:
                self.found.note(replace(too_many_trips(loop, first + step, count), number=self.numbers[loop]))
        return True

    def _run(self, exposure: Exposure, first: int) -> list[dict[Value, Array]]:
        """The exposed values. Where devices hold unequal copies, those of another device come first."""
        window = np.full(self.testcase.graph.replica_axis, first, np.int32)
        run = _checked_run(
            self.runner, exposure.testcase, [*exposure.testcase.inputs, *[window] * exposure.is_windowed]
        )
        copies = filter(None, (run.other_outputs, run.outputs))
        return [unpacked(dict(zip(exposure.values, each, strict=True)), exposure.packs) for each in copies]

    def _judge(self, trace: Trace) -> list[Isolated]:
        """Judges the trace, and returns the ops that are lawful only together with the ops that feed them."""
        runner, model = self.runner, self.runner.model(trace.testcase)
        replayed = runner.in_worker(replay, trace, model, bool(self.explained))
        for finding in replayed.findings.values():
            self.found.note(finding)
        for number, born in replayed.births.items():
            self.found.births.setdefault(number, born)
        self.found.calls += replayed.calls
        self.found.drop_excerpts(bool(self.explained))
        return [replayed.excused] if replayed.excused else []

    def _judge_alone(self, excused: Sequence[Isolated]) -> None:
        runner, done = self.runner, set[int]()
        for each in excused:
            if not done.issuperset(numbers := [finding.number for finding in each.findings]):
                done.update(numbers)
                outputs = _checked_run(runner, each.testcase, each.testcase.inputs).outputs
                for finding in runner.in_worker(faults_alone, each, outputs, runner.model(each.testcase)):
                    self.found.note(finding)


def _checked_run(runner: Runner, testcase: Testcase, inputs: Sequence[Array]) -> Run:
    program = runner.load(testcase)
    run = runner.run_program(program, inputs, runner.backend)
    if list(map(TensorType.of, run.outputs)) != list(program.outputs):
        raise XladiffError(f"{runner.backend} did not return the values that it was asked for")
    return run


def _outputs_reached(main: Block, numbers: Mapping[Op, int]) -> list[tuple[int, ...]]:
    """For each op, by its number, the outputs that depend on it."""
    reach: dict[Value, frozenset[int]] = {}
    for index, value in enumerate(main.returns):
        reach[value] = reach.get(value, frozenset()) | {index}
    by_number = [tuple(range(len(main.returns)))] * (len(numbers) + 1)
    for op in reversed(main.ops):
        own = frozenset[int]().union(*(reach.get(value, ()) for value in op.results))
        reach |= {value: reach.get(value, frozenset()) | own for value in uses(op)}
        for inner in (op, *(each for region in op.regions for each in region.walk())):
            by_number[numbers[inner]] = tuple(sorted(own))
    return by_number
