"""The program run in its own types and in high precision, in step, with a record of each execution."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, Element, Unsupported, element_of
from xladiff.ir import Block, Graph, Op, Value, counted_trips
from xladiff.ops import Role, definition, format_of, is_long_double, is_quantizing, widen
from xladiff.oracle import Budget, Cell, TooLong, Walker, is_copy
from xladiff.triage.stability.runs.arithmetic import Arithmetic, quantizes, role_of
from xladiff.triage.stability.runs.digits import DOUBLE_BITS, EXTENDED_BITS, Pair, lost_elements
from xladiff.triage.stability.runs.nan_watch import NanWatch

MOST_STEPS = 400_000
# Long double is some twenty times as slow as f64, so at first only ops this small get it.
MOST_EXTENDED_ELEMENTS = 1 << 12
_KEPT_ELEMENTS = 1 << 10
_BYTES_OF_AN_EXECUTION = 1 << 10
_NOTHING = np.zeros(0)


class Execution(NamedTuple):
    number: int  # in the order of the run
    op: Op  # the op that is computed, which may be a part of the expansion of `owner`
    owner: Op  # the op of the program, with its place in the source
    trips: tuple[int, ...]  # of the loops around it
    # For an op that only copies, the data operands have only their origins, and there are no results.
    operands: Sequence[Pair]
    results: Sequence[Pair]


class _OpFacts(NamedTuple):
    data_operands: int  # how many it only copies from; 0 for an op that computes
    is_stepwise: bool
    is_extended: bool
    size: int  # of its largest operand or result


class _Reached(Exception):
    """The run has come as far as it was asked to."""


class _OwnerWalker(Walker[Cell]):
    """Knows which op of the program it is in, even inside the ops that this one expands to."""

    owner: Op

    def __init__(self, graph: Graph, budget: Budget) -> None:
        super().__init__(graph.functions, budget)
        self.graph, self._ops = graph, set(graph.walk())

    def execute(self, op: Op, operands: list[Cell], scope: dict[Value, Cell]) -> list[Cell]:
        if op in self._ops:
            self.owner = op
        return super().execute(op, operands, scope)


class PairedRun(_OwnerWalker[Pair]):
    """Runs the rounded and the precise side together. In a near tie, the precise side follows the other.

    The precise side makes its own choice only where the operands of the choice have lost their digits.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        is_thorough: bool,
        record_bytes: int,
        watch: NanWatch | None = None,
    ) -> None:
        super().__init__(graph, Budget(MOST_STEPS))
        self.inputs, self._free_bytes, self._watch = inputs, record_bytes, watch
        self.arithmetic = Arithmetic(graph, self.budget)
        self._facts = functools.cache(lambda op: self._facts_of(op, is_thorough))
        self._stop: int | None = None
        self._bodies: list[Block] = []  # of the loops that the run is in
        self._trips: tuple[int, ...] = ()
        self.record: deque[Execution] = deque()  # the last executions, as many as fit
        self.latest: dict[Op, Pair] = {}  # some elements of each op's last float result
        self.executions = self.elements = 0
        self.is_coarse = False  # whether an op was computed in f64 that a thorough run gives long double
        self.has_other_choices = False  # whether the precise side would have chosen otherwise anywhere
        # The first loop or branch decision on which the two sides disagree. Both follow the rounded side.
        self.wrong_turn: Pair | None = None

    def outputs(self) -> list[Pair]:
        if _counted_steps(self.graph.main) > MOST_STEPS:
            raise TooLong(f"its loops take more than {MOST_STEPS:,} op evaluations")
        return self.run(self.graph.main, list(map(_given, self.inputs)), {})

    def record_before(self, execution: int) -> deque[Execution]:
        """Run up to this execution, and return the record of the last ones before it."""
        self._stop = execution
        try:
            self.outputs()
        except _Reached:
            return self.record
        raise AssertionError("the run did not repeat itself")

    def array(self, cell: Pair) -> Array:
        return cell.rounded

    def execute(self, op: Op, operands: list[Pair], scope: dict[Value, Pair]) -> list[Pair]:
        if not definition(op).is_loop:
            return super().execute(op, operands, scope)
        self._bodies.append(op.regions[1])
        self._trips += (0,)
        results = super().execute(op, operands, scope)
        self._bodies.pop()
        self._trips = self._trips[:-1]
        return results

    def run(self, block: Block, arguments: Sequence[Pair], scope: dict[Value, Pair]) -> list[Pair]:
        results = super().run(block, arguments, scope)
        if self._bodies and block is self._bodies[-1]:
            self._trips = (*self._trips[:-1], self._trips[-1] + 1)
        return results

    def decided_by(self, results: list[Pair], decision: Pair) -> list[Pair]:
        if self.wrong_turn is None and decision.rounded != decision.precise:
            self.wrong_turn = decision
        return results

    def _facts_of(self, op: Op, is_thorough: bool) -> _OpFacts:
        size = max((value.type.size for value in (*op.operands, *op.results)), default=0)
        data = (definition(op).operands or len(op.operands)) if is_copy(self.arithmetic.step(op)) else 0
        self.is_coarse |= self.arithmetic.rounds(op) and is_extended(op, True) != is_extended(op, is_thorough)
        return _OpFacts(data, _is_stepwise(op), is_extended(op, is_thorough), size)

    def apply(self, op: Op, operands: list[Pair], outer: Mapping[Value, Pair]) -> list[Pair]:
        if self.executions == self._stop:
            raise _Reached
        facts, rounds, given = self._facts(op), self.arithmetic.rounds(op), [*operands, *outer.values()]
        captured = {value: each.rounded for value, each in outer.items()}
        rounded = precise = self.arithmetic.rounded(op, [each.rounded for each in operands], captured)
        if (rounds or not all(each.is_exact for each in given)) and not definition(op).reads_bits:
            captured = {value: each.precise for value, each in outer.items()}
            precise = self.arithmetic.precise(op, [x.precise for x in operands], captured, facts.is_extended)
        bits = min([each.bits for each in given], default=EXTENDED_BITS)
        precise_bits = min([each.precise_bits for each in given], default=EXTENDED_BITS)
        results = []
        for at, (ours, true, value) in enumerate(zip(rounded, precise, op.results, strict=True)):
            element, origin = value.type.element, (self.executions, at)
            if ours is not true and (facts.is_stepwise or not element.is_inexact):
                true = self._chosen(op, operands, ours, true)
            if ours is true and not element.is_inexact:
                results.append(Pair(ours, ours, element, origin=origin))
            else:
                rounds_to_double = rounds and not (facts.is_extended or is_long_double(true))
                true_bits = DOUBLE_BITS if rounds_to_double else precise_bits
                results.append(Pair(ours, true, element, min(bits, _bits_of(element)), true_bits, origin))
        self._keep(op, facts, operands, results)
        return results

    def _chosen(self, op: Op, operands: Sequence[Pair], rounded: Array, precise: Array) -> Array:
        """The precise side's value for a choice, such as a comparison, a floor or an argmax."""
        if (rounded == precise).all():
            return rounded
        self.has_other_choices = True
        if role_of(op) is Role.TRANSFORM:  # its pivots belong with its own factors
            return precise
        if any(len(lost_elements(each, any_share=not each.element.is_inexact)) for each in operands):
            return precise
        if op.kind == "convert" and op.result.type.element.is_integer:
            # Being off by a whole unit is no tie, however large the number is.
            is_far = np.abs(widen(operands[0].rounded) - operands[0].precise) >= 1
            return np.where(is_far, precise, rounded) if is_far.any() else rounded
        return rounded

    def _keep(self, op: Op, facts: _OpFacts, operands: Sequence[Pair], results: Sequence[Pair]) -> None:
        if results and results[0].element.is_inexact:
            self.latest[self.owner] = results[0].sample(_KEPT_ELEMENTS)
        if self._watch is not None:
            self._watch.note(self.owner, operands, results, bool(facts.data_operands))
        if count := facts.data_operands:
            data = [Pair(_NOTHING, _NOTHING, each.element, origin=each.origin) for each in operands[:count]]
            operands, results = [*data, *operands[count:]], ()
        else:
            self.elements += facts.size
        execution = Execution(self.executions, op, self.owner, self._trips, operands, results)
        self.executions += 1
        self.record.append(execution)
        self._free_bytes -= _bytes_of(execution)
        while self._free_bytes < 0 and len(self.record) > 1:
            self._free_bytes += _bytes_of(self.record.popleft())


# Gives an op's results. It gets the `owner` and `op` of an `Execution`, the operands and the captured values.
Compute = Callable[[Op, Op, Sequence[Array], Mapping[Value, Array]], list[Array]]


class SingleRun(_OwnerWalker[Array]):
    """One side alone, which makes all its own choices."""

    def __init__(self, graph: Graph, budget: Budget, compute: Compute) -> None:
        super().__init__(graph, budget)
        self._compute = compute

    def outputs(self, inputs: Sequence[Array]) -> list[Array] | None:
        """None if the run goes past its budget, or past what the reference can evaluate."""
        try:
            return self.run(self.graph.main, inputs, {})
        except Unsupported:
            return None

    def array(self, cell: Array) -> Array:
        return cell

    def apply(self, op: Op, operands: list[Array], outer: Mapping[Value, Array]) -> list[Array]:
        return self._compute(self.owner, op, operands, outer)


def _counted_steps(main: Block) -> int:
    """The op evaluations of the loops that only count their trips, as a scan does."""
    constants = {op.result: op.literal for op in main.walk() if op.literal is not None}
    loops = (op for op in main.ops if definition(op).is_loop)
    counting = (op for op in loops if sum(each.literal is None for each in op.regions[0].ops) == 1)
    return sum(counted_trips(op, constants) * sum(len(each.ops) for each in op.regions) for op in counting)


def is_extended(op: Op, is_thorough: bool) -> bool:
    """Whether the precise side computes the op in long double."""
    is_small = all(value.type.size <= MOST_EXTENDED_ELEMENTS for value in (*op.operands, *op.results))
    return is_small or (is_thorough and role_of(op) not in (Role.CONTRACTION, Role.TRANSFORM))


def _given(array: Array) -> Pair:
    element = element_of(array.dtype)
    return Pair(array, array, element, _bits_of(element))


@functools.cache
def _bits_of(element: Element) -> int:
    """The bits of the type's significand. Quantizing is meant, so the smallest types count as exact."""
    return EXTENDED_BITS if is_quantizing(element) else format_of(element).digits


def _is_stepwise(op: Op) -> bool:
    """Whether its float result is constant between the points at which it jumps."""
    if role_of(op) is not Role.ELEMENTWISE or op.kind == "remainder":
        return False
    jumps = definition(op).is_discontinuous and op.operands[0].type.element.kind != "complex"
    return jumps or quantizes(op)


def _bytes_of(execution: Execution) -> int:
    """The memory that recording it takes. Its operands are mostly the results of others, or views."""
    return _BYTES_OF_AN_EXECUTION + sum(x.rounded.nbytes + x.precise.nbytes for x in execution.results)
