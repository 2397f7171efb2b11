"""Loads a case's program and values, and checks the values against the signature."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.base import (
    EXACT,
    ROUNDING,
    Array,
    BadInput,
    Given,
    TensorType,
    Tolerance,
    XladiffError,
    as_given,
    bind_expected,
    bind_inputs,
    check_limits,
    generate_inputs,
    read_spec,
    refuse_shards,
)
from xladiff.cases import Shapes, golden_was_edited, refuse_stale, stale, static_inputs
from xladiff.model import CPU, BackendSpec, Case, Program
from xladiff.runtime import Session


@dataclass(frozen=True)
class Generation:
    """How to make the inputs of a case that has none."""

    seed: int = 0
    shapes: Shapes | None = None


@dataclass(frozen=True)
class Prepared:
    case: Case
    program: Program
    inputs: tuple[Array, ...]
    expected: tuple[Array, ...] | None
    own_tolerances: tuple[Tolerance, ...] = ()  # those of a self-checking file, by output
    golden_edited: bool = False
    generation: Generation | None = None  # set where the inputs were generated
    golden_from: BackendSpec | None = None  # the backend whose answer stands in for a golden

    @property
    def allows_rounding(self) -> bool:
        return ROUNDING in self.tolerance(0).allow

    def tolerance(self, output: int) -> Tolerance:
        if self.case.ignore_tolerances:
            return EXACT
        own = self.own_tolerances[output] if output < len(self.own_tolerances) else EXACT
        return self.case.tolerance | own

    @property
    def arguments(self) -> tuple[Array, ...]:
        """The inputs that come from the caller, and not from the function's closure."""
        return self.inputs[len(self.case.closed_over) :]

    def with_arguments(self, arguments: Sequence[Array]) -> "Prepared":
        return replace(self, inputs=(*self.case.closed_over, *arguments))

    def reseeded(self, seed: int) -> "Prepared":
        assert self.generation is not None
        arguments = generate_inputs(tuple(map(TensorType.of, self.arguments)), seed)
        return replace(self.with_arguments(arguments), generation=replace(self.generation, seed=seed))

    def require_outputs(self) -> "Prepared":
        if not self.program.outputs and not self.expected:
            raise BadInput(f"@{self.case.source.function} of {self.program.label} returns nothing to compare")
        return self

    def require_golden(self) -> "Prepared":
        if not self.require_outputs().expected:
            raise BadInput(
                f"{self.case.name} has no expected outputs to compare with",
                "give them, or compare backends with xladiff diff",
            )
        return self


def prepare(
    session: Session,
    case: Case,
    backend: BackendSpec = CPU,
    generation: Generation | None = None,
    with_lines: bool = False,
) -> Prepared:
    """Raises `BadInput` for whatever does not fit, before anything is compiled."""
    if case.refusal is not None:
        raise case.refusal
    givens = _read(case, (*case.closed_over, *case.inputs), "input")
    goldens = _read(case, case.expected, "expected output")
    program = session.load(replace(case.source, checks_itself=not (givens or goldens)), backend, with_lines)
    own, program = program.own_checks, replace(program, own_checks=None)
    program = program.named(case.input_names, case.output_names)
    if case.is_snapshot and program.devices > 1:
        raise refuse_shards(case.name)
    if own is not None:
        return Prepared(case, program, own.inputs, own.expected, own.tolerances)
    if generation is not None and len(program.inputs) > len(givens) and not (case.inputs or case.expected):
        types = static_inputs(program, generation.shapes)[len(case.closed_over) :]
        inputs = (*case.closed_over, *generate_inputs(types, generation.seed))
        return Prepared(
            case, _specialized(session, program, inputs, backend), inputs, None, generation=generation
        )
    inputs = bind_inputs(givens, program.inputs, case.source.function)
    refuse_stale(case, inputs)
    program = _specialized(session, program, inputs, backend)
    # XLA leaves the results out of a snapshot of a call that donates a buffer.
    has_golden = len(goldens) == len(program.outputs) if case.is_snapshot else bool(case.expected)
    expected = bind_expected(goldens, program.outputs) if has_golden else None
    is_edited = golden_was_edited(case, expected or ())
    if is_edited and expected and case.xfails:  # else an xfail would hide the edit
        raise stale(case, "the golden itself has")
    return Prepared(case, program, inputs, expected, golden_edited=is_edited)


def with_lines(session: Session, prepared: Prepared, backend: BackendSpec) -> Program:
    """The program loaded again, so that each op knows its line of the module."""
    source = replace(prepared.case.source, checks_itself=bool(prepared.own_tolerances))
    program = _specialized(session, session.load(source, backend, with_lines=True), prepared.inputs, backend)
    is_same = (program.inputs, program.outputs) == (prepared.program.inputs, prepared.program.outputs)
    return program if is_same and program.ops == prepared.program.ops else prepared.program


def shapes_for(session: Session, case: Case, shapes: Sequence[Shapes]) -> Sequence[Shapes | None]:
    """The sizes to run a case at. None stands for its own inputs, which is all that a static case has."""
    with contextlib.suppress(XladiffError):
        if shapes and session.load(case.source).is_dynamic:
            return shapes
    return [None]


def at_shapes(session: Session, case: Case, backend: BackendSpec, shapes: Shapes, seed: int = 0) -> Prepared:
    """A dynamic case with generated inputs of those sizes, and no golden."""
    return prepare(session, case.without_values(), backend, Generation(seed, shapes))


def _read(case: Case, values: Sequence[str | Array], role: str) -> list[Given]:
    givens = []
    for index, value in enumerate(values):
        if isinstance(value, str):
            givens += read_spec(value, case.folder, golden=role != "input")
        else:
            givens.append(as_given(value, f"{role} {index}"))
    return givens


def _specialized(
    session: Session, program: Program, inputs: Sequence[Array], backend: BackendSpec
) -> Program:
    if program.is_dynamic:
        program = session.reader(backend).specialize(program, [TensorType.of(array) for array in inputs])
    for index, type in enumerate(program.outputs):
        try:
            check_limits(tuple(max(size, 0) for size in type.shape), type.element.dtype.itemsize)
        except BadInput as error:
            raise BadInput(f"output {index} of {program.label}: {error.message}") from None
    return program
