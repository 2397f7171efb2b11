"""Compares two programs on the same inputs, or a function with an earlier recording of it."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.base import BadInput, Rounding, XladiffError, counted, identical, label, name_at
from xladiff.cases import CLOSED_OVER, stale
from xladiff.checking.backend_outputs import BackendOutput, run_on
from xladiff.checking.diffs.trials import command_to_repeat, run_trials
from xladiff.checking.golden import check_prepared, compare, failed, guarded, unless_edited
from xladiff.checking.preparing import Generation, Prepared, prepare
from xladiff.checking.rounding.by_envelope import WORKER, Effort
from xladiff.checking.rounding.golden import GOLDEN, golden_model
from xladiff.checking.rounding.two_programs import PairAssessment, ProgramRun, assess_pair
from xladiff.checking.rounding.verdicts import Assessed, is_comparable, with_rounding
from xladiff.model import CPU, PASS, BackendSpec, Case, Diff, Status, Verdict, worst
from xladiff.runtime import Session, float_model


def diff_against(
    session: Session,
    cases: tuple[Case, Case],
    backends: Sequence[BackendSpec],
    generation: Generation,
    trials: int | None,
    repeat: int,
) -> Diff:
    """Runs both cases on each backend, by default `cpu`, and compares them. Their goldens are not used."""
    (case, other), backends = cases, list(backends) or [CPU]
    try:
        first = prepare(session, case, CPU, generation).require_outputs()
        second = _prepare_other(session, other, first)
    except XladiffError as error:
        results = tuple(failed(case.name, backend, error) for backend in backends)
        return Diff(results, results[0].exit_status, reason=error.message)

    def trial(prepared: Prepared, given_up: dict[str, Verdict]) -> Diff:
        pair = prepared, second.with_arguments(prepared.arguments) if prepared.generation else second
        found = session.map(
            lambda b: (given_up[str(b)], "") if str(b) in given_up else _compare_on(session, pair, b, repeat),
            backends,
        )
        return _concluded(found, prepared)

    outcome = run_trials(replace(first, expected=None), trials, trial)
    status, command = worst(result.exit_status for result in outcome.results), ""
    if status != PASS and not isinstance(other.source.content, bytes):
        command = command_to_repeat(
            first, outcome, backends, repeat, "--against", other.source.label, other.source.function
        )
    notes = ["the golden is not used: the programs are compared with each other"] * bool(first.expected)
    return replace(outcome, exit_status=status, notes=(*notes, *outcome.notes), command=command)


def _prepare_other(session: Session, other: Case, first: Prepared) -> Prepared:
    """jax leaves out the arguments that a function does not use, so a traced one brings its own inputs."""
    if first.generation and not (first.case.takes_all_arguments and other.takes_all_arguments):
        raise BadInput("the two functions do not both use all their arguments", "give the inputs as arrays")
    is_own = other.inputs or not other.takes_all_arguments
    try:
        return prepare(
            session, other if is_own else replace(other, inputs=first.arguments), CPU
        ).require_outputs()
    except BadInput as error:
        raise BadInput(f"{_name(other)}, to compare with: {error.message}", error.hint) from None


def _name(case: Case) -> str:
    return f"@{case.source.function} of {case.source.label}"


def _compare_on(
    session: Session, pair: tuple[Prepared, Prepared], backend: BackendSpec, repeat: int
) -> tuple[Verdict, str]:
    """The verdict, and who is to blame for it: "backend", "programs" or nobody."""
    (first, second), name = pair, _name(pair[1].case)
    if change := _change_of_outputs(first, second, first.case.is_traced and second.case.is_traced):
        message = f"against {name}, {change}"
        verdict = Verdict(first.case.name, str(backend), Status.DIFFERS, message, rounding=Rounding.BEYOND)
        return verdict, "programs"
    own = run_on(session, first, backend, repeat)
    if not isinstance(own, BackendOutput):
        return own, ""
    other = run_on(session, second, backend, repeat)
    if not isinstance(other, BackendOutput):
        return replace(other, case=first.case.name, message=f"for {name}, {other.message}"), ""
    runs = [
        ProgramRun(each.program, each.inputs, outputs, float_model(session, backend, each.program))
        for each, outputs in ((first, own.outputs), (second, other.outputs))
    ]
    verdict, blame = _compare_runs(session, first, backend, runs, name)
    return replace(verdict, message=verdict.message and f"against {name}, {verdict.message}"), blame


def check_against_recording(session: Session, case: Case, stored: Case, backend: BackendSpec) -> Verdict:
    """Run `case`, and compare it with the golden of `stored`, which another program may have made."""

    def work() -> Verdict:
        old, new = prepare(session, stored).require_golden(), prepare(session, case, backend)
        if not identical(old.inputs[stored.provenance.get(CLOSED_OVER, 0) :], new.arguments):
            raise stale(stored, "the inputs have")
        if change := _change_of_outputs(new, old, always_by_name=True):
            return Verdict(case.name, str(backend), Status.DIFFERS, f"against {GOLDEN}, {change}")
        assert old.expected is not None
        recorded = replace(case, provenance=stored.provenance)
        new = replace(new, case=recorded, expected=old.expected, golden_edited=old.golden_edited)
        if not new.allows_rounding or _is_same_call(session, new, old):
            return check_prepared(session, new, backend)
        own = run_on(session, new, backend)
        if not isinstance(own, BackendOutput):
            return own
        model = float_model(session, backend, new.program)
        runs = [
            ProgramRun(new.program, new.inputs, own.outputs, model),
            ProgramRun(old.program, old.inputs, old.expected, golden_model(old, model)),
        ]
        return unless_edited(new, _compare_runs(session, new, backend, runs, GOLDEN)[0])

    return guarded(case.name, backend, work)


def _is_same_call(session: Session, first: Prepared, second: Prepared) -> bool:
    """Compares the modules' text, since their digests change with the Python lines that they came from."""
    one, other = (session.reader().as_text(each.program) for each in (first, second))
    return one == other and identical(first.inputs, second.inputs)


def _change_of_outputs(first: Prepared, second: Prepared, always_by_name: bool) -> str:
    """How the outputs differ in number, key or type. A module that was written by hand has no keys."""
    types, other_types = first.program.outputs, second.program.outputs
    if len(types) != len(other_types):
        return f"it gives {counted(len(types), 'output')}, and not {len(other_types):,}"
    names, other_names = first.program.output_names, second.program.output_names
    by_name = always_by_name or (any(names) and any(other_names))
    for index, (type, other_type) in enumerate(zip(types, other_types, strict=True)):
        name, other_name = name_at(names, index), name_at(other_names, index)
        if by_name and name != other_name:
            return f"output {index} has the key {name or '(none)'}, but {other_name or '(none)'} was expected"
        if type.element != other_type.element:
            return f"{label('output', index, name)} is {type}, but {other_type} was expected"
    return ""


def _compare_runs(
    session: Session, first: Prepared, backend: BackendSpec, runs: Sequence[ProgramRun], name: str
) -> tuple[Verdict, str]:
    """The verdict on the first of two runs, and who is to blame for it."""
    own, other = (run.outputs for run in runs)
    verdict = compare(first, backend, own, other, pictures=True)
    if verdict.status is Status.EXACT:
        return replace(verdict, rounding=Rounding.WITHIN), ""
    if not is_comparable(first, verdict, own, other):
        return replace(verdict, rounding=Rounding.BEYOND), "programs"
    unequal = [bool(each.mismatches or each.tolerated) for each in verdict.outputs]
    steps = (Effort.FULL if first.allows_rounding else Effort.UNASKED).value
    try:
        found = session.reader(WORKER).apply(assess_pair, runs, unequal, steps)
    except XladiffError as error:
        found = PairAssessment.unknown(error.message)
    verdict = with_rounding(
        first, verdict, Assessed(own, found.with_gap), Assessed(other, found.second), name
    )
    if found.is_less_precise and not verdict.passed:
        verdict = replace(verdict, hint="one of the two programs rounds far more coarsely than the other")
    if Rounding.BEYOND in (found.first.rounding, found.second.rounding):
        return verdict, "backend"
    return verdict, "programs" if found.gap.rounding is Rounding.BEYOND else ""


def _concluded(found: Sequence[tuple[Verdict, str]], prepared: Prepared) -> Diff:
    failing = [(verdict, blame) for verdict, blame in found if not verdict.passed]
    suspects = tuple(
        v.backend for v, blame in failing if blame == "backend" or v.status is Status.NONDETERMINISTIC
    )
    reason = ""
    if suspects:
        reason = "it is not true to one of the programs"
    elif any(blame == "programs" for _, blame in failing):
        reason = "the two programs compute different things"
    elif failing and all(verdict.rounding is Rounding.WITHIN for verdict, _ in failing):
        reason = "the two programs differ only by rounding, which --allow rounding passes"
    seed = prepared.generation.seed if prepared.generation else None
    return Diff(tuple(verdict for verdict, _ in found), PASS, suspects, reason=reason, seed=seed)
