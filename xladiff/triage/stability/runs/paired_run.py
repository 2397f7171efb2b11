"""The program as its types round it and in high precision, in step, with a record to go back along."""

import functools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from xladiff.base.values.types import Array, Element, element_of
from xladiff.ir.control import counted_trips
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.ops.definition import Role
from xladiff.ops.elementwise.conversions import is_quantizing
from xladiff.ops.precision import format_of, is_long_double, widen
from xladiff.ops.registry import definition
from xladiff.oracle.evaluation.dependence import is_copy
from xladiff.oracle.evaluation.walker import Budget, TooLong, Walker
from xladiff.triage.stability.runs.arithmetic import Arithmetic, quantizes, reads_bits, role_of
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
    op: Op  # as it is computed
    owner: Op  # as the program has it, with its place
    trips: tuple[int, ...]
    operands: Sequence[Pair]  # of an op that only copies, the data has its origin and no values
    results: Sequence[Pair]  # none, for such an op


class _OpFacts(NamedTuple):
    data: int  # how many operands it only copies from
    chooses: bool
    is_extended: bool
    size: int


class _Reached(Exception):
    """The run has come as far as it was asked to."""


class _ProgramWalker(Walker[Pair]):
    """Knows which op of the program it is in, and on which trip of each loop."""

    owner: Op

    def __init__(self, graph: Graph, budget: Budget) -> None:
        super().__init__(graph.functions, budget)
        self._ops = set(graph.walk())
        self._bodies: list[Block] = []
        self.trips: tuple[int, ...] = ()

    def array(self, cell: Pair) -> Array:
        return cell.rounded

    def execute(self, op: Op, operands: list[Pair], scope: dict[Value, Pair]) -> list[Pair]:
        if op in self._ops:
            self.owner = op
        if op.kind != "while":
            return super().execute(op, operands, scope)
        self._bodies.append(op.regions[1])
        self.trips += (0,)
        results = super().execute(op, operands, scope)
        self._bodies.pop()
        self.trips = self.trips[:-1]
        return results

    def run(self, block: Block, arguments: Sequence[Pair], scope: dict[Value, Pair]) -> list[Pair]:
        results = super().run(block, arguments, scope)
        if self._bodies and block is self._bodies[-1]:
            self.trips = (*self.trips[:-1], self.trips[-1] + 1)
        return results


class PairedRun(_ProgramWalker):
    """A near tie may go either way without harm, so the precise side chooses as the rounded one does.

    It makes its own choice only where the operands of the choice have lost their digits.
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
        self._main, self._inputs, self._room = graph.main, inputs, record_bytes
        self.watch = watch
        self.arithmetic = Arithmetic(graph, self.budget)
        self._facts = functools.cache(lambda op: self._facts_of(op, is_thorough))
        self._stop: int | None = None
        self.record: deque[Execution] = deque()  # the last executions, as many as fit
        self.latest: dict[Op, Pair] = {}  # some elements of each op's last float result
        self.executions = self.elements = 0
        self.is_coarse = False  # whether a thorough run would be more precise
        self.has_other_choices = False  # whether the precise side would have chosen otherwise anywhere
        # The first decision of a loop or a branch that lost digits changed. Both sides still follow it.
        self.wrong_turn: Pair | None = None

    def outputs(self) -> list[Pair]:
        if _counted_steps(self._main) > MOST_STEPS:
            raise TooLong(f"its loops take more than {MOST_STEPS:,} op evaluations")
        return self.run(self._main, list(map(_given, self._inputs)), {})

    def record_before(self, execution: int) -> deque[Execution]:
        self._stop = execution
        try:
            self.outputs()
        except _Reached:
            return self.record
        raise AssertionError("the run did not repeat itself")

    def decided_by(self, results: list[Pair], decision: Pair) -> list[Pair]:
        if self.wrong_turn is None and decision.rounded != decision.precise:
            self.wrong_turn = decision
        return results

    def _facts_of(self, op: Op, is_thorough: bool) -> _OpFacts:
        size = max((value.type.size for value in (*op.operands, *op.results)), default=0)
        data = (definition(op).operands or len(op.operands)) if is_copy(self.arithmetic.step(op)) else 0
        self.is_coarse |= self.arithmetic.rounds(op) and is_extended(op, True) != is_extended(op, is_thorough)
        return _OpFacts(data, _chooses(op), is_extended(op, is_thorough), size)

    def apply(self, op: Op, operands: list[Pair], outer: Mapping[Value, Pair]) -> list[Pair]:
        if self.executions == self._stop:
            raise _Reached
        facts, rounds, given = self._facts(op), self.arithmetic.rounds(op), [*operands, *outer.values()]
        rounded = precise = self.arithmetic.rounded(
            op, [each.rounded for each in operands], {v: each.rounded for v, each in outer.items()}
        )
        if (rounds or not all(each.is_exact for each in given)) and not reads_bits(op):
            precise = self.arithmetic.precise(
                op,
                [each.precise for each in operands],
                {value: each.precise for value, each in outer.items()},
                facts.is_extended,
            )
        bits = min([each.bits for each in given], default=EXTENDED_BITS)
        precise_bits = min([each.precise_bits for each in given], default=EXTENDED_BITS)
        results = []
        for at, (ours, true, value) in enumerate(zip(rounded, precise, op.results, strict=True)):
            element = value.type.element
            if ours is not true and (facts.chooses or not element.is_inexact):
                true = self._chosen(op, operands, ours, true)
            origin = self.executions, at
            if ours is true and not element.is_inexact:
                results.append(Pair(ours, ours, element, origin=origin))
            else:
                true_bits = (
                    DOUBLE_BITS
                    if rounds and not (facts.is_extended or is_long_double(true))
                    else precise_bits
                )
                results.append(Pair(ours, true, element, min(bits, _bits_of(element)), true_bits, origin))
        self._keep(op, facts, operands, results)
        return results

    def _chosen(self, op: Op, operands: Sequence[Pair], rounded: Array, precise: Array) -> Array:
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
        if self.watch is not None:
            self.watch.note(self.owner, operands, results, bool(facts.data))
        if facts.data:
            data = (
                Pair(_NOTHING, _NOTHING, each.element, origin=each.origin) for each in operands[: facts.data]
            )
            operands, results = [*data, *operands[facts.data :]], ()
        else:
            self.elements += facts.size
        execution = Execution(self.executions, op, self.owner, self.trips, operands, results)
        self.executions += 1
        self.record.append(execution)
        self._room -= _bytes_of(execution)
        while self._room < 0 and len(self.record) > 1:
            self._room += _bytes_of(self.record.popleft())


class SingleRun(Walker[Array]):
    """One side alone, which makes all its own choices."""

    def __init__(
        self,
        graph: Graph,
        budget: Budget,
        compute: Callable[[Op, Op, Sequence[Array], Mapping[Value, Array]], list[Array]],
    ) -> None:
        """`compute` gets the op as the program has it, and then as it is computed."""
        super().__init__(graph.functions, budget)
        self._ops, self._compute = set(graph.walk()), compute

    def array(self, cell: Array) -> Array:
        return cell

    def execute(self, op: Op, operands: list[Array], scope: dict[Value, Array]) -> list[Array]:
        if op in self._ops:
            self._owner = op
        return super().execute(op, operands, scope)

    def apply(self, op: Op, operands: list[Array], outer: Mapping[Value, Array]) -> list[Array]:
        return self._compute(self._owner, op, operands, outer)


def _counted_steps(main: Block) -> int:
    """Of the loops that only count their trips, as a scan does. Any other may end early."""
    constants = {op.result: op.literal for op in main.walk() if op.literal is not None}
    loops = (op for op in main.ops if op.kind == "while")
    counting = (op for op in loops if sum(each.literal is None for each in op.regions[0].ops) == 1)
    return sum(counted_trips(op, constants) * sum(len(each.ops) for each in op.regions) for op in counting)


def is_extended(op: Op, is_thorough: bool) -> bool:
    is_small = all(value.type.size <= MOST_EXTENDED_ELEMENTS for value in (*op.operands, *op.results))
    return is_small or (is_thorough and role_of(op) not in (Role.CONTRACTION, Role.TRANSFORM))


def _given(array: Array) -> Pair:
    element = element_of(array.dtype)
    return Pair(array, array, element, _bits_of(element))


@functools.cache
def _bits_of(element: Element) -> int:
    """Quantizing is what a program means to do, so the smallest types do not count."""
    return EXTENDED_BITS if is_quantizing(element) else format_of(element).digits


def _chooses(op: Op) -> bool:
    """Whether its float result is constant between the points at which it jumps."""
    if role_of(op) is not Role.ELEMENTWISE or op.kind == "remainder":
        return False
    return quantizes(op) or (
        definition(op).is_discontinuous and op.operands[0].type.element.kind != "complex"
    )


def _bytes_of(execution: Execution) -> int:
    """Its operands are mostly the results of others, or views of them."""
    return _BYTES_OF_AN_EXECUTION + sum(x.rounded.nbytes + x.precise.nbytes for x in execution.results)
