"""Backends against each other."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.errors import XladiffError, counted
from xladiff.execution.session import Session
from xladiff.judge.backend_outputs import BackendOutput, ask_oracle, default_backends, run_on
from xladiff.judge.check import compare, failed, judge
from xladiff.judge.commands import command_for
from xladiff.judge.preparing import Generation, Prepared, prepare
from xladiff.judge.voting import Group, group, vote
from xladiff.model.backend import CPU, BackendSpec
from xladiff.model.case import Case
from xladiff.model.diff import Diff
from xladiff.model.run import Run
from xladiff.model.verdict import NO_VERDICT, PASS, Status, Verdict, worst
from xladiff.reference import Liberty
from xladiff.values.generated import STYLES

_ELEMENTS_FOR_EDGES = 256
_MOST_ROUNDS = 40


def diff(
    session: Session,
    case: Case,
    backends: Sequence[BackendSpec],
    generation: Generation,
    trials: int | None,
    repeat: int,
) -> Diff:
    """With no backends, all that are present."""
    try:
        prepared = prepare(session, case, CPU, generation).require_outputs()
        asked, notes = (list(backends), []) if backends else default_backends(session, prepared.program)
    except XladiffError as error:
        results = tuple(failed(case.name, backend, error) for backend in backends or [CPU])
        return Diff(results, results[0].exit_status, reason=error.message)
    outcome = _run_trials(session, prepared, asked, trials or _default_trials(prepared), repeat)
    statuses = [result.exit_status for result in outcome.results if backends or result.fails_sweep]
    status = worst([outcome.exit_status, *statuses])
    command = ""
    if status != PASS:
        options = ["--repeat", str(repeat)] * (repeat > 1) + ["--trials", "1"] * (outcome.seed is not None)
        again = prepared.generation and replace(prepared.generation, seed=outcome.seed or 0)
        command = command_for("diff", case, asked, *options, generation=again)
    return replace(outcome, exit_status=status, notes=(*notes, *outcome.notes), command=command)


def _default_trials(prepared: Prepared) -> int:
    """Each style of values once, and more often where the inputs are too small to hold the edges."""
    # Every further set of edge values is one more chance of a loop that never ends.
    if "stablehlo.while" in prepared.program.ops:
        return len(STYLES)
    largest = max([1, *(array.size for array in prepared.inputs)])
    return len(STYLES) * min(_MOST_ROUNDS, -(-_ELEMENTS_FOR_EDGES // largest))


def _run_trials(
    session: Session, prepared: Prepared, backends: Sequence[BackendSpec], trials: int, repeat: int
) -> Diff:
    """Stops at the first trial that differs. A backend that has failed is not asked again."""
    done: list[Diff] = []
    given_up: dict[str, Verdict] = {}
    for number in range(trials if prepared.generation else 1):
        if number and prepared.generation:
            prepared = prepared.reseeded(prepared.generation.seed + 1)
        done.append(_trial(session, prepared, backends, given_up, repeat))
        if any(result.status.wrong_bits for result in done[-1].results):
            return replace(done[-1], trials=len(done))
        given_up |= {result.backend: result for result in done[-1].results if result.fails_sweep}
    return _merged(done)


def _merged(trials: Sequence[Diff]) -> Diff:
    """Trials of which none differs, as one."""

    def weight(result: Verdict) -> tuple[bool, bool, bool]:
        return result.fails_sweep, result.status.passed, result.status is Status.WITHIN_TOLERANCE

    by_backend = list(zip(*(trial.results for trial in trials), strict=True))
    results = tuple(max(results, key=weight) for results in by_backend)
    notes = [
        f"{result.backend} sat out a trial: {result.message}"
        for kept, results in zip(results, by_backend, strict=True)
        for result in results
        if kept.status.passed and not result.status.passed
    ]
    troubled = [trial for trial in trials if any(result.fails_sweep for result in trial.results)]
    shown = troubled[0] if troubled else min(trials, key=lambda trial: trial.exit_status)
    return replace(
        shown, results=results, notes=tuple(dict.fromkeys([*shown.notes, *notes])), trials=len(trials)
    )


def _trial(
    session: Session,
    prepared: Prepared,
    backends: Sequence[BackendSpec],
    given_up: dict[str, Verdict],
    repeat: int,
) -> Diff:
    def ask(backend: BackendSpec) -> BackendOutput | Verdict:
        return (
            given_up[str(backend)] if str(backend) in given_up else run_on(session, prepared, backend, repeat)
        )

    answers = session.map(ask, backends)
    answered = [answer for answer in answers if isinstance(answer, BackendOutput)]
    groups = group(answered)
    winner, reason, notes = _weigh(session, prepared, groups)
    results = tuple(
        _verdict(prepared, answer, groups, winner) if isinstance(answer, BackendOutput) else answer
        for answer in answers
    )
    outvoted = {name for found in groups if winner not in (None, found) for name in found.names}
    suspects = [
        result.backend
        for result in results
        if result.status is Status.NONDETERMINISTIC
        or (result.status is Status.DIFFERS and result.backend in outvoted)
    ]
    if (
        prepared.expected
        and winner is not None
        and any(not r.passed for r in results if r.backend in winner.names)
    ):
        suspects = [result.backend for result in results if result.status is Status.NONDETERMINISTIC]
        reason = f"{winner} agree with each other but not with the golden, which may be what is wrong"
    return Diff(
        results,
        PASS if len(answered) > 1 else NO_VERDICT,
        tuple(suspects),
        tuple(found.names for found in groups),
        reason,
        tuple(notes),
        prepared.generation.seed if prepared.generation else None,
    )


def _weigh(
    session: Session, prepared: Prepared, groups: Sequence[Group]
) -> tuple[Group | None, str, list[str]]:
    if len(groups) < 2:
        members = groups[0].members if groups else ()
        if len(members) < 2:
            hints = ["for a second opinion, try -b iree (of the extra iree) or -b cpu+eager"] * len(members)
            return None, f"{counted(len(members), 'backend')} gave a result, and it takes two", hints
        alone = [f"{groups[0]} are one witness: a fault that they share would not show"]
        return groups[0], "", alone if len(groups[0].families) == 1 else []
    evaluation = ask_oracle(session, prepared.program, prepared.inputs)
    winner, reason = vote(groups, prepared.program.has_floats, evaluation.outputs if evaluation else None)
    taken = set().union(*evaluation.liberties.values()) if evaluation else set()
    listed = [liberty.value for liberty in Liberty if liberty in taken]
    notes = (
        [f"the difference need not be a bug, since for these inputs {'; '.join(listed)}"] if listed else []
    )
    return winner, reason, notes


def _verdict(
    prepared: Prepared, own: BackendOutput, groups: Sequence[Group], winner: Group | None
) -> Verdict:
    if prepared.expected:
        return judge(prepared, own.backend, Run(own.outputs), pictures=True)
    others = [winner] if winner else [found for found in groups if str(own.backend) not in found.names]
    if not others:
        message = "it ran, but no other backend gave a result to compare with"
        return Verdict(prepared.case.name, str(own.backend), Status.SKIPPED, message)
    for other in others:
        verdict = compare(prepared, own.backend, own.outputs, other.outputs, pictures=True)
        if verdict.message:
            verdict = replace(verdict, message=f"against {other}, {verdict.message}")
        if not verdict.passed:
            break
    return verdict
