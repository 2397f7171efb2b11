"""Asks the oracle about the executions of ops, and keeps the worst answer for each op."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np

from xladiff.auditing.cross_device import Exchange, Held
from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.isolation import ExcusedOp, isolated
from xladiff.auditing.nonfinite import born_in, is_finite
from xladiff.auditing.op_findings import examine, examine_as_a_whole
from xladiff.auditing.replaying.executions import Column, Executions
from xladiff.auditing.replaying.stacking import StackedBlock
from xladiff.auditing.replaying.trace import Replayed, Trace
from xladiff.base import Array, Rounding
from xladiff.ir import REPLICAS, Op, Value, captured, producers_in, uses
from xladiff.model import Testcase
from xladiff.ops import FloatModel, canonical_op, communication_in, definition
from xladiff.oracle import Cause, OpContext

_EXCERPT_DEPTH = 2
_LEAST_FOR_A_THREAD = 1 << 15  # elements. With fewer, NumPy holds the GIL for most of the time
_ELEMENTS_FOR_A_PATTERN = 1 << 20


class Judge:
    def __init__(self, trace: Trace, model: FloatModel) -> None:
        self._trace, self._replayed = trace, Replayed()
        self._is_decided = trace.is_decided
        self._excused: dict[int, ExcusedOp] = {}
        self._exchanges: dict[tuple[Op, object], Exchange] = {}
        self._held: dict[tuple[Exchange, tuple[int, ...]], tuple[Held, Executions, int]] = {}  # by trips
        self._births: dict[Op, tuple[tuple[int, ...], Nonfinite]] = {}
        self._threads = ThreadPoolExecutor(os.cpu_count())
        self.faulty: set[Op] = set()
        graph = trace.testcase.graph
        self.communicates = cache(communication_in(graph))
        producers = producers_in(op for op in graph.main.walk() if not self.communicates(op))
        on_one_replica = replace(graph, attributes={**graph.attributes, REPLICAS: "1 : i32"})
        self.context = OpContext(on_one_replica, model, {}, producers, trace.hidden, self.faulty)

    def context_at(self, executions: Executions, at: int) -> OpContext:
        return replace(self.context, values=executions.values_at(at))

    def start_large(self, ops: Sequence[Op], executions: Executions) -> dict[Op, list[Future[Finding]]]:
        """Starts to judge the large ops on all cores, and returns a future for each execution."""
        return {
            op: [self._threads.submit(self._examine, op, executions, at) for at in range(len(executions))]
            for op in ops
            if self._is_to_be_judged(op)
            and not self.communicates(op)
            and any(v.type.size >= _LEAST_FOR_A_THREAD for v in op.operands + op.results)
            and (len(executions) == 1 or not executions.are_invariant(uses(op)))
        }

    def judge(
        self,
        op: Op,
        executions: Executions,
        stacked: Sequence[StackedBlock],
        started: Sequence[Future[Finding]] = (),
    ) -> None:
        if self.communicates(op):
            for at in range(len(executions)):
                results = [executions.column(value).at(at) for value in op.results]
                self.exchange(op, "whole", [op], op.results, results, executions, at)
            return
        if self._is_to_be_judged(op):
            answers = (
                self._started_findings(op, executions, started)
                if started
                else self._findings(op, executions, stacked)
            )
            for at, found in answers:
                self.note(op, found, executions, at)
                if found.rounding is Rounding.BEYOND:
                    break
        for future in started:
            future.cancel()
        if self._trace.fused is None or self._is_to_be_judged(op):
            self._look_for_a_birth(op, executions)

    def _is_to_be_judged(self, op: Op) -> bool:
        """With some values hidden, only the ops that read them can show anything new."""
        fused = self._trace.fused
        return not self._is_decided and (fused is None or any(value in fused for value in op.operands))

    def _examine(self, op: Op, executions: Executions, at: int) -> Finding:
        self._replayed.calls += 1
        context = self.context_at(executions, at)
        results = [context.values[value] for value in op.results]
        if definition(canonical_op(op)).is_control:
            part = Testcase.of_ops(context.graph, [op], op.results, context.values)
            return examine_as_a_whole(op, part, results, context.model)
        return _deferring_lost_nans(examine(op, results, context), results)

    def _started_findings(
        self, op: Op, executions: Executions, started: Sequence[Future[Finding]]
    ) -> Iterator[tuple[int, Finding]]:
        for at, future in enumerate(started):
            found = future.result()
            # Its thread may not have known yet that an op which feeds it is faulty.
            is_stale = self.faulty and (found.together or found.rounding is not Rounding.WITHIN)
            yield at, self._examine(op, executions, at) if is_stale else found

    def _findings(
        self, op: Op, executions: Executions, stacked: Sequence[StackedBlock]
    ) -> Iterator[tuple[int, Finding]]:
        """Yields executions with their findings. A stack can pass many at once; a fault is judged singly."""

        def singly(chosen: Iterable[int]) -> Iterator[tuple[int, Finding]]:
            return ((at, self._examine(op, executions, at)) for at in chosen)

        if len(executions) > 1 and executions.are_invariant(uses(op)):
            columns = map(executions.column, op.results)
            changed = (at for column in columns for at in executions.differing(column, Column(column.at(0))))
            yield from singly(sorted({0, *changed}))
            return
        if not stacked:
            yield from singly(range(len(executions)))
        for block in stacked:
            whole = self._examine_stack(op, block)
            if whole is None or whole.rounding is not Rounding.WITHIN:
                yield from singly(block.part)
            elif whole.element is None:
                yield block.part[0], Finding(Place.of(op), Rounding.WITHIN)
            else:
                at = block.part[whole.element.index[0]]
                worst = self._examine(op, executions, at)
                is_unproved = whole.cause is Cause.UNKNOWN and worst.rounding is Rounding.WITHIN
                yield at, replace(worst, cause=whole.cause, evidence=whole.evidence) if is_unproved else worst

    def _examine_stack(self, op: Op, block: StackedBlock) -> Finding | None:
        if op not in block.ops:
            return None
        self._replayed.calls += 1
        stacked = block.ops[op]
        results = [block.context.values[value] for value in stacked.results]
        return _deferring_lost_nans(examine(stacked, results, block.context), results)

    def note(self, op: Op, finding: Finding, executions: Executions, at: int) -> None:
        number, trips = self._trace.numbers[op], executions.trips_at(at)
        finding = replace(finding, number=number, trips=trips, device=executions.device_at(at).device)
        self._is_decided |= finding.cause is Cause.MISCOMPILE and number in self._trace.decisive
        worst = self._excused[number].finding.own_ratio if number in self._excused else 0
        if finding.own_ratio > worst and self._trace.fused is None and not captured(op):
            operands = [executions.column(value).at(at) for value in op.operands]
            self._excused[number] = ExcusedOp(op, operands, finding)
        known = self._replayed.findings.get(number)
        if known is None or finding.outranks(known):
            if finding.rounding is Rounding.BEYOND:
                self.faulty.add(op)
            if finding.cause is not None and not self.communicates(op):
                excerpt = self.context_at(executions, at).excerpt(op, _EXCERPT_DEPTH)
                finding = replace(finding, excerpt=Testcase(*excerpt))
            self._replayed.note(finding)

    def exchange(
        self,
        op: Op,
        part: object,
        ops: Sequence[Op],
        returns: Sequence[Value],
        actual: Sequence[Array],
        executions: Executions,
        at: int,
    ) -> None:
        """Keeps what one device had in a part of an op, until the other devices have been followed too."""
        exchange = self._exchanges.setdefault(
            (op, part), Exchange(op, ops, returns, self._trace.testcase.graph, self.context)
        )
        held, _, _ = self._held.setdefault((exchange, executions.trips_at(at)), ({}, executions, at))
        held[executions.device_at(at)] = executions.values_at(at), actual

    def _look_for_a_birth(self, op: Op, executions: Executions) -> None:
        for at in _with_new_nonfinite_patterns(op, executions):
            context = self.context_at(executions, at)
            if born := born_in(op, [context.values[value] for value in op.results], context):
                placed = replace(born.op, device=executions.device_at(at).device)
                self._note_birth(op, replace(born, op=placed), executions, at)
                return

    def _note_birth(self, op: Op, born: Nonfinite, executions: Executions, at: int) -> None:
        number = self._trace.numbers[op]
        placed = replace(born.op, number=number, trips=executions.trips_at(at))
        self._births.setdefault(op, (executions.order_of(number, at), replace(born, op=placed)))

    def finish(self, keeps_values: bool) -> Replayed:
        self._threads.shutdown(cancel_futures=True)
        replayed = self._replayed
        for (exchange, _), (held, executions, at) in self._held.items():
            found, born = exchange.judge(held)
            replayed.calls += 1
            number = self._trace.numbers[exchange.op]
            replayed.note(replace(found, number=number, trips=executions.trips_at(at)))
            if born is not None:
                self._note_birth(exchange.op, born, executions, at)
        births = sorted(self._births.values(), key=lambda birth: birth[0])
        replayed.births = {born.op.number: born for _, born in births}
        replayed.drop_excerpts(keeps_values)
        faults = {at for at, finding in replayed.findings.items() if finding.rounding is Rounding.BEYOND}
        excused = [op for at, op in self._excused.items() if at not in faults]
        replayed.excused = isolated(self.context.graph, excused) if excused else None
        return replayed


def _deferring_lost_nans(found: Finding, results: Sequence[Array]) -> Finding:
    """Whether a lost NaN is a fault depends on the whole program, so `lost_nans.py` decides that later."""
    if (found.rounding, found.cause) != (Rounding.BEYOND, Cause.NAN_HANDLING) or len(results) > 1:
        return found
    assert found.element is not None
    return replace(found, rounding=Rounding.WITHIN, lost_nan=np.asarray(results[0][found.element.index]))


def _with_new_nonfinite_patterns(op: Op, executions: Executions) -> Iterator[int]:
    """One execution for each pattern of NaNs and infinities, which alone shows if the op made a new one."""
    floats = [value for value in op.results if value.type.element.is_inexact]
    if not floats or len(executions) == 1:
        yield from range(bool(floats))
        return
    floats += [value for value in op.operands if value.type.element.is_inexact]
    columns = [column for column in map(executions.column, floats) if not column.is_invariant]
    seen: set[bytes] = set()
    for part in executions.in_parts(_ELEMENTS_FOR_A_PATTERN // max(1, *(v.type.size for v in floats))):
        if all(is_finite(executions.column(value).rows(part)) for value in op.results):
            continue
        rows = [column.rows(part).reshape(len(part), -1) for column in columns] or [np.zeros((len(part), 1))]
        patterns = np.packbits(np.hstack([test(x) for x in rows for test in (np.isnan, np.isinf)]), axis=1)
        for at, pattern in zip(part, map(bytes, patterns), strict=True):
            if pattern not in seen:
                seen.add(pattern)
                yield at
