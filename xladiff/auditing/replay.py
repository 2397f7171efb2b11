"""Follows a segment through the values that a backend exposed, and judges each op. It runs in a worker."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from xladiff.auditing.devices import Exchange, Seat
from xladiff.auditing.examining import examine
from xladiff.auditing.findings import Finding, Nonfinite, Place
from xladiff.auditing.isolation import Isolated, isolated
from xladiff.auditing.nonfinite import born_in
from xladiff.auditing.segments import producers_in
from xladiff.base.compare.outputs import Mismatch, identical, mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.control import taken_branch
from xladiff.ir.editing import captured
from xladiff.ir.graph import REPLICAS, Block, Op, Value
from xladiff.ir.shardings import MANUAL
from xladiff.model.testcase import Testcase
from xladiff.ops.annotations import communication_in
from xladiff.ops.registry import definition
from xladiff.oracle import FloatModel, Rounding, SpecFreedom, evaluate, meaning
from xladiff.oracle.causes import Cause
from xladiff.oracle.op_context import OpContext, computes
from xladiff.sharding.manual_regions import ManualRegion

MOST_EXECUTIONS = 100_000
_EXCERPT_DEPTH = 2
_FAULTS_KEPT, _OTHERS_KEPT = 8, 2
_INEXACT = [each for each in SpecFreedom if each is not SpecFreedom.WRAPPING]


@dataclass(frozen=True)
class Trace:
    testcase: Testcase  # the segment, as the user's program has it
    values: Mapping[Value, Array]
    counters: Mapping[Op, Value]
    capacities: Mapping[Op, int]
    opened: Collection[Op]
    numbers: Mapping[Op, int]  # of the ops that are to be judged
    hidden: Collection[Value]
    first: int  # the first trip of main's loops that was recorded
    decisive: Collection[int]  # once one of these ops is a miscompile, only NaNs are still looked for
    is_decided: bool


@dataclass
class Replayed:
    findings: dict[int, Finding] = field(default_factory=dict)
    births: dict[int, Nonfinite] = field(default_factory=dict)  # by op, in the order of the run
    executions: int = 0
    excused: Isolated | None = None

    def note(self, finding: Finding) -> None:
        known = self.findings.get(finding.number)
        if known is None or finding.outranks(known):
            self.findings[finding.number] = finding

    def drop_excerpts(self, keeps_values: bool) -> None:
        """For each cause, only the first faults and the largest errors keep their values."""
        counts = Counter[tuple[Cause | None, Rounding]]()
        for each in sorted(self.findings.values(), key=lambda each: each.urgency):
            counts[each.cause, each.rounding] += each.excerpt is not None
            most = _FAULTS_KEPT if each.rounding is Rounding.BEYOND else _OTHERS_KEPT * keeps_values
            if counts[each.cause, each.rounding] > most:
                self.findings[each.number] = replace(each, excerpt=None)


@dataclass(frozen=True)
class _Position:
    seat: Seat
    trips: tuple[int, ...] = ()
    slots: tuple[int, ...] = ()


def replay(trace: Trace, model: FloatModel, keeps_values: bool) -> Replayed:
    player = _Player(trace, model)
    with np.errstate(all="ignore"):
        player.play()
    player.replayed.drop_excerpts(keeps_values)
    findings = player.replayed.findings
    excused = [each for at, each in player.excused.items() if findings[at].rounding is not Rounding.BEYOND]
    player.replayed.excused = isolated(player.graph, excused) if excused else None
    return player.replayed


class _Player:
    def __init__(self, trace: Trace, model: FloatModel) -> None:
        self._trace, self.replayed = trace, Replayed()
        self._values: dict[Value, Array] = {}
        self._faulty: set[Op] = set()
        self._is_decided = trace.is_decided
        self.excused: dict[int, tuple[Op, Sequence[Array], Finding]] = {}
        self._exchanges: dict[tuple[object, ...], tuple[Exchange, _Position, int]] = {}
        self._births: dict[Op, tuple[int, Nonfinite]] = {}  # each with its step
        self._step = 0  # counts the executions on one device, so that devices can be compared
        graph = trace.testcase.graph
        self._communicates = cache(communication_in(graph))
        self._region = cache(lambda op: ManualRegion.of(op, graph))
        self.graph = replace(graph, attributes={**graph.attributes, REPLICAS: "1 : i32"})  # for excerpts
        producers = producers_in(op for op in graph.main.walk() if not self._communicates(op))
        self._around = OpContext(self.graph, model, self._values, producers, trace.hidden, self._faulty)

    def play(self) -> None:
        graph, inputs = self._trace.testcase.graph, self._trace.testcase.inputs
        for seat in Seat.of_replicas(graph):
            self._step, slots = 0, (seat.row,) * (graph.replicas > 1)
            self.block(graph.main, [np.asarray(array[slots]) for array in inputs], _Position(seat, (), slots))
        for exchange, at, step in self._exchanges.values():
            found, born = exchange.judge(graph, self._around.model)
            self.replayed.note(replace(found, number=self._trace.numbers[exchange.op], trips=at.trips))
            if born is not None:
                self._note_birth(exchange.op, born, at, step)
        births = sorted(self._births.values(), key=lambda birth: birth[0])
        self.replayed.births = {born.op.number: born for _, born in births}

    def block(self, block: Block, arguments: Sequence[Array], at: _Position) -> list[Array]:
        self._values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops:
            results = self._results(op, at)
            is_due = op in self._trace.numbers and (bool(at.trips) or not self._trace.first)
            if op in self._trace.counters:
                self._loop(op, at)
            elif op in self._trace.opened and is_due and op.name == MANUAL:
                self._manual(self._region(op), results, at)
            elif op in self._trace.opened and is_due:
                self._branch(op, results, at)
            elif is_due and op.results and op.results[0] not in self._trace.hidden:
                self._judge(op, results, at)
            self._values.update(zip(op.results, results, strict=True))
        return [self._values[value] for value in block.returns]

    def _exposed(
        self, values: Sequence[Value], others: Sequence[Array], slots: tuple[int, ...]
    ) -> list[Array]:
        held = self._trace.values
        return [
            np.asarray(held[v][slots]) if v in held else other
            for v, other in zip(values, others, strict=True)
        ]

    def _results(self, op: Op, at: _Position) -> list[Array]:
        if op.kind == "while":
            return self._exposed(op.results, [self._values[value] for value in op.operands], at.slots)
        if op.literal is not None:
            return self._exposed(op.results, [op.literal], at.slots)
        if op.results and op.results[0] in self._trace.hidden:
            return self._around.by_spec(op)
        return [np.asarray(self._trace.values[value][at.slots]) for value in op.results]

    def _judge(self, op: Op, results: Sequence[Array], at: _Position) -> None:
        self.replayed.executions += 1
        self._step += 1
        if self._communicates(op):
            self._exchange(op, "whole", [op], op.results, results, at)
            return
        hidden = self._trace.hidden
        if not self._is_decided and (not hidden or any(value in hidden for value in op.operands)):
            is_control = definition(meaning(op)).is_control
            found = (
                self._as_a_whole(op, [op], op.results, results)
                if is_control
                else examine(op, results, self._around)
            )
            self._note(op, found, at)
        if op not in self._births and (born := born_in(op, results, self._around)):
            self._note_birth(op, replace(born, op=replace(born.op, device=at.seat.device)), at, self._step)

    def _note_birth(self, op: Op, born: Nonfinite, at: _Position, step: int) -> None:
        placed = replace(born.op, number=self._trace.numbers[op], trips=at.trips)
        self._births.setdefault(op, (step, replace(born, op=placed)))

    def _exchange(
        self,
        op: Op,
        part: object,
        ops: Sequence[Op],
        returns: Sequence[Value],
        actual: Sequence[Array],
        at: _Position,
    ) -> None:
        """Keeps what this device had in a part of an op, until the other devices have been followed too."""
        key = op, part, at.trips
        if key not in self._exchanges:
            block = Testcase.of_ops(self.graph, ops, returns, self._values).main
            self._exchanges[key] = Exchange(op, block, at.seat), at, self._step
        exchange = self._exchanges[key][0]
        exchange.operands[at.seat.row] = [self._values[value] for value in exchange.block.arguments]
        exchange.results[at.seat.row] = actual

    def _manual(self, region: ManualRegion, results: Sequence[Array], at: _Position) -> None:
        stacks = [self._trace.values[value][at.slots] for value in region.body.arguments]
        self._exchange(region.op, "entry", [region.entry], region.entry.results, stacks, at)
        start, returned = self._step, []
        for row, seat in enumerate(at.seat.within(region, self._trace.testcase.graph)):
            self._step, inside = start, _Position(seat, at.trips, (*at.slots, row))
            returned.append(self.block(region.body, [np.asarray(stack[row]) for stack in stacks], inside))
        self._values.update(
            zip(region.exit.operands, map(np.stack, zip(*returned, strict=True)), strict=True)
        )
        self._exchange(region.op, "exit", [region.exit], region.exit.results, results, at)

    def _note(self, op: Op, finding: Finding, at: _Position) -> None:
        finding = replace(finding, number=self._trace.numbers[op], trips=at.trips, device=at.seat.device)
        self._is_decided |= finding.cause is Cause.MISCOMPILE and finding.number in self._trace.decisive
        worst = self.excused[finding.number][2].own_ratio if finding.number in self.excused else 0
        if finding.own_ratio > worst and not self._trace.hidden and not captured(op):
            self.excused[finding.number] = op, [self._values[value] for value in op.operands], finding
        known = self.replayed.findings.get(finding.number)
        if known is None or finding.outranks(known):
            if finding.rounding is Rounding.BEYOND:
                self._faulty.add(op)
            is_local = finding.cause is not None and not self._communicates(op)
            excerpt = Testcase(*self._around.excerpt(op, _EXCERPT_DEPTH)) if is_local else None
            self.replayed.note(replace(finding, excerpt=excerpt))

    def _branch(self, op: Op, results: Sequence[Array], at: _Position) -> None:
        arm = taken_branch(op, self._values[op.operands[0]])
        self._handed_on(op, arm, self.block(arm, [], at), results, at)

    def _loop(self, op: Op, at: _Position) -> None:
        count, capacity = (
            int(self._trace.values[self._trace.counters[op]][at.slots]),
            self._trace.capacities[op],
        )
        is_windowed = op in self._trace.testcase.main.ops
        first, body = self._trace.first * is_windowed, op.regions[1]
        initial = [self._values[value] for value in op.operands]
        if first and first >= count:
            return

        def state(trip: int, made: Sequence[Array]) -> Sequence[Array]:
            if trip == count:
                return self._exposed(op.results, made, at.slots)
            return self._exposed(body.arguments, initial, (*at.slots, trip - first))

        carried = state(first, initial)
        if not first:
            self._handed_on(op, None, initial, carried, at)
        for trip in range(first, min(count, first + capacity)):
            if self.replayed.executions > MOST_EXECUTIONS:
                self._note(op, too_many_trips(op, trip, count), at)
                return
            inside = _Position(at.seat, (*at.trips, trip), (*at.slots, trip - first))
            self._test(op, carried, trip, True, at)
            made = self.block(body, carried, inside)
            carried = state(trip + 1, made)
            self._handed_on(op, body, made, carried, inside)
        if count <= first + capacity:
            self._test(op, carried, count, False, at)
        elif not is_windowed:
            self._note(op, too_many_trips(op, capacity, count), at)

    def _test(self, loop: Op, state: Sequence[Array], trips: int, went_on: bool, at: _Position) -> None:
        condition = loop.regions[0]
        self._values.update(zip(condition.arguments, state, strict=True))
        if any(map(self._communicates, condition.ops)):
            self._exchange(loop, trips, condition.ops, condition.returns, [np.asarray(went_on)], at)
            return
        found = self._as_a_whole(loop, condition.ops, condition.returns, [np.asarray(went_on)])
        if found.rounding is Rounding.BEYOND:
            did = "goes on, though its condition fails" if went_on else "ends, though its condition holds"
            found = replace(found, evidence=f"after {trips:,} of its trips the loop {did}", element=None)
        self._note(loop, found, at)

    def _handed_on(
        self, op: Op, block: Block | None, made: Sequence[Array], taken: Sequence[Array], at: _Position
    ) -> None:
        """A compiler may compute a value twice: once to hand it on, and once to expose it."""
        self._note(op, Finding(Place.of(op), Rounding.WITHIN), at)
        for index, (given, got) in enumerate(zip(made, taken, strict=True)):
            if given is got or identical([given], [got]) or not mismatch_mask(got, given, ANY_NAN).any():
                continue
            maker = self._around.producers.get(block.returns[index]) if block else None
            is_plain = (
                maker and len(maker.results) == 1 and not definition(maker).is_control and computes(maker)
            )
            if (
                maker
                and is_plain
                and (maker in self._faulty or examine(maker, [got], self._around).rounding is Rounding.WITHIN)
            ):
                continue
            element = Mismatch.at(int(mismatch_mask(got, given, ANY_NAN).argmax()), got, given)
            evidence = f"it hands on other values than it was given for its result {index}"
            self._note(
                op,
                Finding(
                    Place.of(op), Rounding.BEYOND, Cause.MISCOMPILE, evidence, np.inf, np.inf, element=element
                ),
                at,
            )

    def _as_a_whole(
        self, op: Op, ops: Sequence[Op], returns: Sequence[Value], actual: Sequence[Array]
    ) -> Finding:
        """For ops whose intermediate values are not exposed."""
        part = Testcase.of_ops(self.graph, ops, returns, self._values)
        try:
            right = evaluate(part.graph, part.inputs, keep_values=False)
        except Unsupported as error:
            return Finding(Place.of(op), Rounding.UNKNOWN, evidence=error.message)
        masks = [mismatch_mask(*pair, ANY_NAN) for pair in zip(actual, right.outputs, strict=True)]
        for index, mask in enumerate(masks):
            if (wrong := mask & ~right.taken(index, *_INEXACT)).any():
                element = Mismatch.at(int(wrong.argmax()), actual[index], right.outputs[index])
                evidence = "exact arithmetic on its own operands gives another result"
                return Finding(
                    Place.of(op), Rounding.BEYOND, Cause.MISCOMPILE, evidence, np.inf, np.inf, element=element
                )
        if any(mask.any() for mask in masks):
            return Finding(Place.of(op), Rounding.UNKNOWN, evidence="it rounds in ops that are not exposed")
        return Finding(Place.of(op), Rounding.WITHIN)


def too_many_trips(loop: Op, judged: int, count: int) -> Finding:
    evidence = f"only the first {judged:,} of its {count:,} trips were judged"
    return Finding(Place.of(loop), Rounding.UNKNOWN, evidence=evidence)
