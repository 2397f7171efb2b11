"""Compares the outputs of several backends with each other."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.backends import lowering_notes
from xladiff.base import Rounding, XladiffError, counted
from xladiff.checking.backend_outputs import BackendOutput, default_backends, run_on
from xladiff.checking.diffs.trials import command_to_repeat, run_trials
from xladiff.checking.diffs.voting import Group, Vote, group, vote
from xladiff.checking.golden import compare, failed, unless_edited
from xladiff.checking.preparing import Generation, Prepared, prepare
from xladiff.checking.rounding.golden import GOLDEN
from xladiff.checking.rounding.verdicts import Assessed, described, is_comparable, with_rounding
from xladiff.model import CPU, NO_VERDICT, PASS, BackendSpec, Case, Diff, Status, Verdict, worst
from xladiff.oracle import Assessment
from xladiff.runtime import Session

_SHARED_ANSWERS = (Status.WITHIN_TOLERANCE, Status.UNKNOWN)


def diff(
    session: Session,
    case: Case,
    backends: Sequence[BackendSpec],
    generation: Generation,
    trials: int | None,
    repeat: int,
) -> Diff:
    """Compares `backends`, or all present backends if it is empty."""
    try:
        prepared = prepare(session, case, CPU, generation).require_outputs()
        asked, notes = (list(backends), []) if backends else default_backends(session, prepared.program)
    except XladiffError as error:
        results = tuple(failed(case.name, backend, error) for backend in backends or [CPU])
        return Diff(results, results[0].exit_status, reason=error.message)
    outcome = run_trials(
        prepared, trials, lambda each, given_up: _trial(session, each, asked, given_up, repeat)
    )
    statuses = [result.exit_status for result in outcome.results if backends or result.fails_sweep]
    status = worst([outcome.exit_status, *statuses])
    command = "" if status == PASS else command_to_repeat(prepared, outcome, asked, repeat)
    notes += [*outcome.notes, *lowering_notes(asked)]
    return replace(outcome, exit_status=status, notes=tuple(notes), command=command)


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
    groups, golden = group(session, prepared, answered)
    found = vote(session, prepared, groups) if len(groups) > 1 else _unanimous(prepared, groups)
    results = tuple(
        _verdict(prepared, answer, groups, found, golden) if isinstance(answer, BackendOutput) else answer
        for answer in answers
    )
    suspects, reason = _suspects(results, groups, found, golden)
    suspects |= {
        answer.backend for answer in answers if isinstance(answer, Verdict) and answer.status.wrong_bits
    }
    if any(result.is_fault_elsewhere and result.status.wrong_bits for result in results):
        suspects, reason = set(), "the program itself gives its devices unequal copies of a replicated value"
    return Diff(
        results,
        PASS if len(answered) > 1 else NO_VERDICT,
        tuple(result.backend for result in results if result.backend in suspects),
        tuple(each.names for each in groups),
        reason,
        found.notes,
        prepared.generation.seed if prepared.generation else None,
    )


def _suspects(
    results: Sequence[Verdict], groups: Sequence[Group], found: Vote, golden: Assessment | None
) -> tuple[set[str], str]:
    """The backends that differ and lost the vote, and why. A golden can overrule the vote."""
    losers, winner, reason = list(found.losers), found.winner, found.reason
    failing = {result.backend for result in results if not result.passed}
    if golden is not None and winner is not None and failing.intersection(winner.names):
        losers = [loser for loser in losers if loser.is_beyond and (winner.is_within or loser is winner)]
        if not losers:
            reason = f"{winner} agree with each other but not with the golden, which may be what is wrong"
    if golden is not None and golden.rounding is Rounding.WITHIN and not losers:
        losers = [members for members in groups if members.is_beyond]
        reason = "beyond rounding, where the golden is not" if losers else reason
    differing = {result.backend for result in results if result.status is Status.DIFFERS}
    return {name for loser in losers for name in loser.names} & differing, reason


def _unanimous(prepared: Prepared, groups: Sequence[Group]) -> Vote:
    members = groups[0].members if groups else ()
    if len(members) < 2:
        reason = f"{counted(len(members), 'backend')} gave a result, and it takes two"
        hint = "for a second opinion, try -b reference, -b iree (of the extra iree) or -b cpu+eager"
        return Vote(None, (), reason, (hint,) if members else ())
    (only,) = groups
    if only.shares_a_fault or (only.is_beyond and prepared.allows_rounding):
        return Vote(only, (only,), "they agree with each other, but not with a precise evaluation")
    note = f"{only} are one witness: a fault that they share might not show"
    return Vote(only, (), "", (note,) if len(only.families) == 1 else ())


def _verdict(
    prepared: Prepared, own: BackendOutput, groups: Sequence[Group], found: Vote, golden: Assessment | None
) -> Verdict:
    mine = next(each for each in groups if str(own.backend) in each.names)
    if prepared.expected and golden is not None:
        return _compared(prepared, own, mine, Assessed(prepared.expected, golden), GOLDEN)
    if mine is found.winner and mine in found.losers:
        verdict = compare(prepared, own.backend, own.outputs, own.outputs)
        message = "it has the bits of the others, but a precise evaluation gives another answer"
        return described(replace(verdict, status=Status.DIFFERS, message=message), mine.assessment)
    others = [found.winner] if found.winner else [each for each in groups if each is not mine]
    if not others:
        message = "it ran, but no other backend gave a result to compare with"
        return described(
            Verdict(prepared.case.name, str(own.backend), Status.SKIPPED, message), mine.assessment
        )
    for other in others:
        verdict = _compared(prepared, own, mine, other.assessed, str(other))
        if verdict.message:
            verdict = replace(verdict, message=f"against {other}, {verdict.message}")
        if not verdict.passed:
            break
    # With no golden, each backend's verdict gives its own distance from the precise evaluation.
    return verdict if verdict.status in _SHARED_ANSWERS else described(verdict, mine.assessment)


def _compared(prepared: Prepared, own: BackendOutput, mine: Group, other: Assessed, name: str) -> Verdict:
    verdict = compare(prepared, own.backend, own.outputs, other.outputs, pictures=True)
    if is_comparable(prepared, verdict, own.outputs, other.outputs):
        verdict = with_rounding(prepared, verdict, mine.assessed, other, name)
    else:
        verdict = replace(verdict, rounding=Rounding.BEYOND)
    return unless_edited(prepared, verdict)
