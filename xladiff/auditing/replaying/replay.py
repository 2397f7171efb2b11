"""Finds the values of each op in an exposed run, and checks what loops and branches hand on.

It goes through a block once, however often the block ran.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from xladiff.auditing.cross_device import DeviceGroup
from xladiff.auditing.findings import Finding, Place
from xladiff.auditing.op_findings import examine, examine_as_a_whole
from xladiff.auditing.replaying.executions import Column, Executions
from xladiff.auditing.replaying.judge import Judge
from xladiff.auditing.replaying.stacking import StackedBlock
from xladiff.auditing.replaying.trace import Replayed, Trace, too_many_trips
from xladiff.base import ANY_NAN, Array, Mismatch, Rounding, Unsupported, mismatch_mask, one_blas_thread
from xladiff.ir import MANUAL, Block, Op, Value, uses
from xladiff.model import Testcase
from xladiff.ops import FloatModel, canonical_op, definition
from xladiff.oracle import computes
from xladiff.sharding import ManualRegion


def replay(trace: Trace, model: FloatModel, keeps_values: bool) -> Replayed:
    judge, graph = Judge(trace, model), trace.testcase.graph
    replicas = np.array(DeviceGroup.of_replicas(graph), object)
    executions = Executions(replicas, (np.arange(len(replicas)),) * (graph.replicas > 1))
    for value, array in zip(graph.main.arguments, trace.testcase.inputs, strict=True):
        executions.columns[value] = Column(array, executions.slots)
    with np.errstate(all="ignore"), one_blas_thread():
        _BlockReplay(trace, judge).block(graph.main, executions)
        return judge.finish(keeps_values)


class _BlockReplay:
    def __init__(self, trace: Trace, judge: Judge) -> None:
        self._trace, self._judge = trace, judge
        self._region = cache(lambda op: ManualRegion.of(op, trace.testcase.graph))

    def block(self, block: Block, executions: Executions) -> None:
        """Judges the ops of a block, whose arguments must have their columns already."""
        trace = self._trace
        stacked = StackedBlock.all_of(executions, block.ops, self._judge.context)
        for op in block.ops:
            self._find_results(op, executions, stacked)
        # Ops outside all loops are judged only in the run that records the loops' first trips.
        due = [op for op in block.ops if op in trace.numbers and (executions.trips or not trace.first)]
        plain = [
            op for op in due if op.results and op not in trace.opened and op.results[0] not in trace.hidden
        ]
        started = dict.fromkeys(plain, ()) | self._judge.start_large(plain, executions)
        for op in due or [op for op in block.ops if op in trace.opened]:
            if op in trace.capacities:
                self._loop(op, executions)
            elif op in started:
                self._judge.judge(op, executions, stacked, started[op])
            elif op in trace.opened and op.name == MANUAL:
                self._manual(self._region(op), executions)
            elif op in trace.opened:
                self._branch(op, executions)
            elif op.results and trace.fused is None:  # it is hidden, and a fault would show in its readers
                self._judge.note(op, Finding(Place.of(op), Rounding.WITHIN), executions, 0)

    def _find_results(self, op: Op, executions: Executions, stacked: Sequence[StackedBlock]) -> None:
        is_plain = not definition(canonical_op(op)).is_control and not self._judge.communicates(op)
        if is_plain:
            for block in stacked:
                block.add(op)
        if op.results and op.results[0] in self._trace.hidden:
            self._evaluate(op, executions, stacked)
            return
        is_invariant = executions.are_invariant(uses(op))
        for at, value in enumerate(op.results):
            if value in self._trace.values:
                column = Column(self._trace.values[value], executions.slots)
            elif definition(op).is_loop:
                column = executions.column(op.operands[at])
            elif op.literal is not None:
                column = Column(op.literal)
            else:  # nothing reads it
                column = Column(np.broadcast_to(np.zeros((), value.type.element.dtype), value.type.shape))
            if is_invariant and not column.is_invariant:
                first = Column(column.at(0))
                column = column if executions.differing(column, first).size else first
            executions.columns[value] = column

    def _evaluate(self, op: Op, executions: Executions, stacked: Sequence[StackedBlock]) -> None:
        """Takes the reference's results, for an op whose own were not exposed."""
        if executions.are_invariant(uses(op)):
            columns = list(map(Column, self._judge.context_at(executions, 0).by_spec(op)))
        elif stacked and op in stacked[0].ops:
            parts = [block.context.by_spec(block.ops[op]) for block in stacked]
            columns = [Column.of_rows(np.concatenate(each)) for each in zip(*parts, strict=True)]
        else:
            rows = [self._judge.context_at(executions, at).by_spec(op) for at in range(len(executions))]
            columns = [Column.of_rows(np.stack(each)) for each in zip(*rows, strict=True)]
        executions.columns.update(zip(op.results, columns, strict=True))

    def _manual(self, region: ManualRegion, executions: Executions) -> None:
        graph, body, count = self._trace.testcase.graph, region.body, len(executions)
        inside = executions.inner(np.repeat(np.arange(count), region.count))
        inside.devices = np.array(
            [x for each in executions.devices for x in each.within(region, graph)], object
        )
        inside.slots += (np.tile(np.arange(region.count), count),)
        inside.columns |= {value: Column(self._trace.values[value], inside.slots) for value in body.arguments}
        for at in range(count):
            stacks = [Column(self._trace.values[value], executions.slots).at(at) for value in body.arguments]
            self._judge.exchange(
                region.op, "entry", [region.entry], region.entry.results, stacks, executions, at
            )
        self.block(body, inside)
        for stack, value in zip(region.exit.operands, body.returns, strict=True):
            rows = inside.column(value).rows(np.arange(len(inside)))
            executions.columns[stack] = Column.of_rows(rows.reshape(count, region.count, *value.type.shape))
        for at in range(count):
            results = [executions.column(value).at(at) for value in region.op.results]
            self._judge.exchange(
                region.op, "exit", [region.exit], region.exit.results, results, executions, at
            )

    def _branch(self, op: Op, executions: Executions) -> None:
        chosen = executions.column(op.operands[0]).rows(np.arange(len(executions))).astype(np.int64)
        last = len(op.regions) - 1
        arms = 1 - chosen if op.kind == "if" else np.where((chosen < 0) | (chosen > last), last, chosen)
        taken = self._counter(op, executions)
        for at in np.flatnonzero(taken != arms)[:1]:
            evidence = f"it runs its branch {taken[at]}, though its operand selects branch {arms[at]}"
            self._judge.note(op, Finding.miscompile(op, evidence, None), executions, at)
        for at, arm in enumerate(op.regions):
            if inside := executions.inner(np.flatnonzero(taken == at)):
                self.block(arm, inside)
                self._check_handed_on(op, arm.returns, list(map(inside.column, op.results)), inside)

    def _counter(self, op: Op, executions: Executions) -> Array:
        column = Column(self._trace.values[self._trace.counters[op]], executions.slots)
        return column.rows(np.arange(len(executions))).astype(np.int64)

    def _loop(self, op: Op, executions: Executions) -> None:
        trace, body, capacity = self._trace, op.regions[1], self._trace.capacities[op]
        is_windowed = not executions.trips
        first, everyone = trace.first * is_windowed, np.arange(len(executions))
        counts = self._counter(op, executions)
        lengths = np.clip(counts - first, 0, capacity)
        origins = np.repeat(everyone, lengths)
        slots = np.arange(len(origins)) - np.repeat(np.cumsum(lengths) - lengths, lengths)

        def state(of: Executions, slots: tuple[Array, ...]) -> list[Column]:
            """The loop's state. A value that it only carries along is not recorded, but is its operand."""
            return [
                Column(trace.values[argument], slots) if argument in trace.values else of.column(initial)
                for argument, initial in zip(body.arguments, op.operands, strict=True)
            ]

        if not first and (entered := executions.inner(np.flatnonzero(counts))):
            self._check_handed_on(
                op, op.operands, state(entered, (*entered.slots, np.zeros(len(entered), int))), entered
            )
        if not first and (skipped := executions.inner(np.flatnonzero(counts == 0))):
            self._check_end(op, op.operands, skipped)
        if inside := executions.inner(origins):
            inside.slots, inside.trips = (*inside.slots, slots), (*inside.trips, first + slots)
            inside.loops += (trace.numbers[op],)
            inside.columns.update(zip(body.arguments, state(inside, inside.slots), strict=True))
            self._check_condition(op, list(map(inside.column, body.arguments)), True, inside)
            self.block(body, inside)
            is_last = first + slots + 1 == counts[origins]
            if going_on := inside.inner(np.flatnonzero(~is_last)):
                following = state(going_on, (*going_on.slots[:-1], going_on.slots[-1] + 1))
                self._check_handed_on(op, body.returns, following, going_on)
            if ending := inside.inner(np.flatnonzero(is_last)):
                self._check_end(op, body.returns, ending)
        if not is_windowed and (counts > capacity).any():
            at = int((counts > capacity).argmax())
            self._judge.note(op, too_many_trips(op, capacity, int(counts[at])), executions, at)

    def _check_end(self, loop: Op, made: Sequence[Value], executions: Executions) -> None:
        results = [
            executions.column(result if result in self._trace.values else value)
            for result, value in zip(loop.results, made, strict=True)
        ]
        self._check_handed_on(loop, made, results, executions)
        self._check_condition(loop, results, False, executions)

    def _check_condition(self, loop: Op, state: Sequence[Column], went_on: bool, outer: Executions) -> None:
        condition, decision = loop.regions[0], np.asarray(went_on)
        executions = outer.inner(np.arange(len(outer)))
        executions.columns.update(zip(condition.arguments, state, strict=True))
        if any(map(self._judge.communicates, condition.ops)):
            for at in range(len(executions)):
                self._judge.exchange(
                    loop, went_on, condition.ops, condition.returns, [decision], executions, at
                )
            return
        for at in self._deciding_otherwise(condition, decision, executions):
            context = self._judge.context_at(executions, at)
            part = Testcase.of_ops(context.graph, condition.ops, condition.returns, context.values)
            found = examine_as_a_whole(loop, part, [decision], context.model)
            if found.rounding is Rounding.BEYOND:
                is_inside = self._trace.numbers[loop] in executions.loops
                trips = executions.trips_at(at)[-1] + (not went_on) if is_inside else 0
                did = "goes on, though its condition fails" if went_on else "ends, though its condition holds"
                found = replace(found, evidence=f"after {trips:,} of its trips the loop {did}", element=None)
            self._judge.note(loop, found, executions, at)
            if found.rounding is Rounding.BEYOND:
                return

    def _deciding_otherwise(self, condition: Block, decision: Array, executions: Executions) -> Array:
        """The executions in which the reference decides otherwise, or all if it cannot tell at once."""
        if any(definition(canonical_op(op)).is_control for op in condition.ops):
            return np.arange(len(executions))
        stacked = StackedBlock.all_of(executions, condition.ops, self._judge.context)
        try:
            for op in condition.ops:
                for block in stacked:
                    block.add(op)
                self._evaluate(op, executions, stacked)
        except Unsupported:
            return np.arange(len(executions))
        return executions.differing(executions.column(condition.returns[0]), Column(decision))

    def _check_handed_on(
        self, op: Op, made: Sequence[Value], taken: Sequence[Column], executions: Executions
    ) -> None:
        """Checks that what a region of the op `made` is what the next trip, or the op's reader, got."""
        self._judge.note(op, Finding(Place.of(op), Rounding.WITHIN), executions, 0)
        for index, (value, got) in enumerate(zip(made, taken, strict=True)):
            given = executions.column(value)
            if given.array is got.array and given.is_invariant and got.is_invariant:
                continue
            for at in executions.differing(given, got):
                unequal = mismatch_mask(got.at(at), given.at(at), ANY_NAN)
                if unequal.any() and not self._is_computed_twice(value, got.at(at), executions, at):
                    element = Mismatch.at(int(unequal.argmax()), got.at(at), given.at(at))
                    evidence = f"it hands on other values than it was given for its result {index}"
                    self._judge.note(op, Finding.miscompile(op, evidence, element), executions, at)
                    return

    def _is_computed_twice(self, value: Value, got: Array, executions: Executions, at: int) -> bool:
        """A compiler may compute a value once to hand it on, and once more to expose it."""
        producer = self._judge.context.producers.get(value)
        if (
            producer is None
            or len(producer.results) > 1
            or definition(producer).is_control
            or not computes(producer)
        ):
            return False
        context = self._judge.context_at(executions, at)
        return producer in self._judge.faulty or examine(producer, [got], context).rounding is Rounding.WITHIN
