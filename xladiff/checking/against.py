"""Two programs against each other, on the same inputs."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.errors import BadInput, XladiffError
from xladiff.checking.assessing_pairs import PairAssessment, assess_pair
from xladiff.checking.backend_outputs import BackendOutput, run_on
from xladiff.checking.golden import compare, failed
from xladiff.checking.preparing import Generation, Prepared, prepare
from xladiff.checking.rounding import WORKER, is_comparable, with_rounding
from xladiff.checking.trials import command_to_repeat, run_trials
from xladiff.checking.voting import MOST_STEPS
from xladiff.model.backend import CPU, BackendSpec
from xladiff.model.case import Case
from xladiff.model.diff import Diff
from xladiff.model.verdict import PASS, Status, Verdict, worst
from xladiff.runtime.float_models import float_model
from xladiff.runtime.session import Session


def diff_against(
    session: Session,
    cases: tuple[Case, Case],
    backends: Sequence[BackendSpec],
    generation: Generation,
    trials: int | None,
    repeat: int,
) -> Diff:
    """Each backend runs both, by default `cpu`. No golden counts."""
    (case, other), backends = cases, list(backends) or [CPU]
    try:
        first = prepare(session, case, CPU, generation).require_outputs()
        second = _prepare_other(session, other, first)
    except XladiffError as error:
        results = tuple(failed(case.name, backend, error) for backend in backends)
        return Diff(results, results[0].exit_status, reason=error.message)

    def trial(prepared: Prepared, given_up: dict[str, Verdict]) -> Diff:
        pair = prepared, replace(second, inputs=prepared.inputs) if prepared.generation else second
        found = session.map(
            lambda b: (given_up[str(b)], "") if str(b) in given_up else _on(session, pair, b, repeat),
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
            session, other if is_own else replace(other, inputs=first.inputs), CPU
        ).require_outputs()
    except BadInput as error:
        raise BadInput(f"{_name(other)}, to compare with: {error.message}", error.hint) from None


def _name(case: Case) -> str:
    return f"@{case.source.function} of {case.source.label}"


def _on(
    session: Session, pair: tuple[Prepared, Prepared], backend: BackendSpec, repeat: int
) -> tuple[Verdict, str]:
    """The verdict, and who is to blame for it: "backend", "programs" or nobody."""
    (first, second), name = pair, _name(pair[1].case)
    own = run_on(session, first, backend, repeat)
    if not isinstance(own, BackendOutput):
        return own, ""
    other = run_on(session, second, backend, repeat)
    if not isinstance(other, BackendOutput):
        return replace(other, case=first.case.name, message=f"for {name}, {other.message}"), ""
    verdict, blame = compare(first, backend, own.outputs, other.outputs, pictures=True), ""
    if verdict.status is Status.EXACT:
        return replace(verdict, rounding=Rounding.WITHIN), ""
    if not is_comparable(first, verdict, own.outputs, other.outputs):
        verdict, blame = replace(verdict, rounding=Rounding.BEYOND), "programs"
    else:
        found = _assess(
            session, pair, (own, other), [bool(each.mismatches or each.tolerated) for each in verdict.outputs]
        )
        verdict = with_rounding(
            first, verdict, (own.outputs, found.with_gap), (other.outputs, found.second), name
        )
        is_far = Rounding.BEYOND in (found.first.rounding, found.second.rounding)
        blame = "backend" if is_far else "programs" if found.gap.rounding is Rounding.BEYOND else ""
    return replace(verdict, message=f"against {name}, {verdict.message}"), blame


def _assess(
    session: Session, pair: Sequence[Prepared], answers: Sequence[BackendOutput], unequal: Sequence[bool]
) -> PairAssessment:
    sides = [
        (prepared.program, answer.outputs, float_model(session, answer.backend, prepared.program))
        for prepared, answer in zip(pair, answers, strict=True)
    ]
    steps = None if pair[0].allows_rounding else MOST_STEPS
    try:
        return session.reader(WORKER).apply(assess_pair, sides, pair[0].inputs, unequal, steps)
    except XladiffError as error:
        return PairAssessment.unknown(error.message)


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
