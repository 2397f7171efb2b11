"""Where experiments are run: on the backend, and by the spec's own arithmetic."""

import hashlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from xladiff.compare.tolerance import EXACT, Tolerance
from xladiff.errors import Unsupported, XladiffError
from xladiff.execution.session import Session
from xladiff.graph.attributes import callee
from xladiff.graph.editing import alone, cone
from xladiff.graph.ir import Op, Value
from xladiff.graph.ops import CONTROL
from xladiff.graph.testcase import Testcase
from xladiff.judge.backend_outputs import references_for
from xladiff.model.backend import HIGHEST_PRECISION, BackendSpec
from xladiff.model.compile_options import CompileOptions
from xladiff.model.program import Program, Source
from xladiff.model.run import Run
from xladiff.reference import FloatModel, Intercept, Liberty, Rounding, TooLong, evaluate
from xladiff.reference.floats import LIBRARY
from xladiff.triage.fragility import Fragility
from xladiff.values.types import Array, bytes_of

Compute = Callable[[Sequence[Array]], Sequence[Array]]
Result = TypeVar("Result")

_ORACLE_STEPS = 100_000
_MOST_BORROWED = 1000
_WITH_MANY_ANSWERS = {*LIBRARY, "atan2", "convolution", "dot", "dot_general", "reduce", "reduce_window"}


class OutOfTime(Exception):
    """The budget of the whole search is spent."""


@dataclass(frozen=True)
class Truth:
    """The right outputs of a testcase, as far as anything can say."""

    outputs: tuple[Array, ...]
    values: Mapping[Value, Array]
    liberties: Mapping[Op, frozenset[Liberty]]
    borrowed: Mapping[Op, BackendSpec]  # ops that a backend answered for, not the reference

    def liberties_behind(self, testcase: Testcase, output: int) -> frozenset[Liberty]:
        ops = cone(testcase.main, testcase.main.returns[output])
        return frozenset[Liberty]().union(*(self.liberties.get(op, ()) for op in ops))


@dataclass
class Runner:
    session: Session
    backend: BackendSpec
    tolerance: Tolerance = EXACT
    timeout: float | None = None  # for one run
    deadline: float = math.inf
    # Sums and library functions have many right answers. This backend's are taken, if one is set.
    authority: BackendSpec | None = None
    borrows_loops: bool = False
    fresh: bool = False  # whether each run gets a worker that has run nothing
    compiled: set[tuple[str, str]] = field(default_factory=set)
    _borrowed: dict[bytes, tuple[BackendSpec, tuple[Array, ...]]] = field(default_factory=dict)

    compile_options: CompileOptions = ()
    devices: int = 1

    @staticmethod
    def of(session: Session, backend: BackendSpec, program: Program, deadline: float = math.inf) -> "Runner":
        """For experiments on parts of that program."""
        return Runner(
            session,
            backend,
            deadline=deadline,
            compile_options=program.compile_options,
            devices=program.devices,
        )

    @property
    def model(self) -> FloatModel:
        return FloatModel.of(self.backend.name, HIGHEST_PRECISION in self.backend.options, self.devices)

    def testcase(self, program: Program, inputs: Sequence[Array]) -> Testcase:
        return Testcase(self.session.reader(self.backend).as_graph(program), tuple(inputs))

    def in_worker(self, function: Callable[..., Result], *arguments: object) -> Result:
        """For the reference's work, which needs the limits of time and memory as much as a compiler does."""
        if time.monotonic() >= self.deadline:
            raise OutOfTime
        return self.session.reader(self.backend).apply(function, *arguments)

    def rounding(self, testcase: Testcase, outputs: Sequence[Array]) -> Rounding:
        has_floats = any(v.type.element.is_inexact for op in testcase.graph.walk() for v in op.results)
        return Rounding.UNKNOWN if has_floats else Rounding.BEYOND

    def load(self, testcase: Testcase) -> Program:
        """Raises `BadInput` unless it verifies."""
        source = replace(Source.of_text(testcase.text), compile_options=self.compile_options)
        return self.session.load(source, self.backend)

    def run(self, testcase: Testcase, backend: BackendSpec | None = None, repeat: int = 1) -> Run:
        return self.run_program(self.load(testcase), testcase.inputs, backend or self.backend, repeat)

    def run_program(
        self, program: Program, inputs: Sequence[Array], backend: BackendSpec, repeat: int = 1
    ) -> Run:
        timeout, left = self.timeout or self.session.settings.timeout, self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        self.compiled.add((program.digest, str(backend)))
        try:
            return self.session.run(
                program, backend, inputs, repeat, min(timeout, left), self.fresh and backend == self.backend
            )
        except XladiffError:
            if time.monotonic() >= self.deadline:
                raise OutOfTime from None
            raise

    def outputs(self, testcase: Testcase, backend: BackendSpec | None = None) -> tuple[Array, ...] | None:
        try:
            return self.run(testcase, backend).outputs
        except XladiffError:
            return None

    def truth(
        self, testcase: Testcase, habit: Intercept | None = None, seen: dict[Value, Array] | None = None
    ) -> Truth:
        """`habit` changes how ops are computed. `seen` gets the values, even if the evaluation then fails."""
        known = {} if seen is None else seen
        known.update(zip(testcase.main.arguments, testcase.inputs, strict=True))
        borrowed: dict[Op, BackendSpec] = {}
        fragility = Fragility()

        def intercept(op: Op, operands: Sequence[Array], compute: Compute) -> Sequence[Array]:
            def compute_or_borrow(operands: Sequence[Array]) -> Sequence[Array]:
                try:
                    if not self._is_for_borrowing(op, operands):
                        fragility.see(op, operands)
                        return compute(operands)
                except Unsupported as error:
                    if op.kind in CONTROL or isinstance(error, TooLong):
                        raise
                borrowed[op], results = self._borrow(
                    testcase, op, known | dict(zip(op.operands, operands, strict=True))
                )
                return results

            if time.monotonic() > self.deadline:
                raise OutOfTime
            results = compute_or_borrow(operands) if habit is None else habit(op, operands, compute_or_borrow)
            known.update(zip(op.results, results, strict=True))
            return results

        evaluation = evaluate(testcase.graph, testcase.inputs, intercept=intercept, max_steps=_ORACLE_STEPS)
        further = fragility.liberties | {op: _liberties_of_borrowed(op) for op in borrowed}
        liberties = _joined(testcase, evaluation.liberties, further)
        return Truth(evaluation.outputs, evaluation.values, liberties, borrowed)

    def _is_for_borrowing(self, op: Op, operands: Sequence[Array]) -> bool:
        if op.kind == "while":
            return self.borrows_loops
        if (
            self.authority is None
            or op.kind not in _WITH_MANY_ANSWERS
            or not op.results[0].type.element.is_inexact
        ):
            return False
        # Inside a scalar region, the reference computes whole arrays at once.
        return all(
            array.shape == value.type.shape for array, value in zip(operands, op.operands, strict=True)
        )

    def _borrow(
        self, testcase: Testcase, op: Op, known: Mapping[Value, Array]
    ) -> tuple[BackendSpec, Sequence[Array]]:
        """Have the most independent backend that can run the op run it alone."""
        graph, used = alone(op, testcase.graph, {})
        if not all(value in known for value in used) or len(self._borrowed) > _MOST_BORROWED:
            raise Unsupported(f"the reference cannot evaluate {op.name}")
        single = Testcase(graph, tuple(known[value] for value in used))
        digest = hashlib.sha256(single.text.encode())
        for array in single.inputs:
            digest.update(bytes_of(array).data)
        if digest.digest() not in self._borrowed:
            others = references_for(self.session, self.load(single), self.backend)
            lenders = [self.authority] * (self.authority is not None) + [b for b in others if not b.eager]
            answers = ((lender, self.outputs(single, lender)) for lender in (*lenders, self.backend))
            answer = next(((lender, outputs) for lender, outputs in answers if lender and outputs), None)
            if answer is None:
                raise Unsupported(f"neither the reference nor a backend can evaluate {op.name}")
            self._borrowed[digest.digest()] = answer
        return self._borrowed[digest.digest()]


def _joined(
    testcase: Testcase, found: Mapping[Op, frozenset[Liberty]], further: Mapping[Op, set[Liberty]]
) -> dict[Op, frozenset[Liberty]]:
    """An op of main also answers for the ops that it runs."""
    liberties = dict(found) | {op: found.get(op, frozenset()) | taken for op, taken in further.items()}
    for outer in testcase.main.ops if further else ():
        inside = [outer, *(op for region in outer.regions for op in region.walk())]
        reached = further.keys() if any(map(callee, inside)) else further.keys() & inside
        liberties[outer] = liberties.get(outer, frozenset()).union(*(further[op] for op in reached))
    return liberties


def _liberties_of_borrowed(op: Op) -> set[Liberty]:
    if op.kind.startswith("rng"):
        return {Liberty.OPEN}
    inner = (value for region in op.regions for each in region.walk() for value in each.results)
    if not any(value.type.element.is_inexact for value in (*op.operands, *op.results, *inner)):
        return set()
    return {Liberty.ORDER if op.regions or op.kind.startswith(("dot", "conv")) else Liberty.APPROXIMATE}
