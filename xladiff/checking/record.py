"""Goldens that independent backends agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from xladiff import __version__
from xladiff.base import EXACT, Array, Tolerance
from xladiff.checking.backend_outputs import BackendOutput, default_backends, run_on
from xladiff.checking.diffs.voting import Group, group
from xladiff.checking.golden import compare
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.verdicts import Assessed, described, is_comparable, with_rounding
from xladiff.checking.witnesses import witness_entry
from xladiff.model import DIFFERS, NO_VERDICT, PASS, BackendSpec, Status, Verdict, worst
from xladiff.runtime import Session

_REPEAT = 2


@dataclass(frozen=True)
class Agreement:
    results: tuple[Verdict, ...]
    exit_status: int
    refusal: str  # why there is no golden
    notes: tuple[str, ...]
    outputs: tuple[Array, ...]
    witnesses: dict[str, Any]  # for the provenance


def seek_agreement(
    session: Session, prepared: Prepared, named: Sequence[BackendSpec], trust: BackendSpec | None
) -> Agreement:
    backends, notes = (list(named), []) if named else default_backends(session, prepared.program)
    backends = list(dict.fromkeys([trust, *backends] if trust else backends))
    answers = session.map(lambda backend: run_on(session, prepared, backend, _REPEAT), backends)
    groups, _ = group(session, prepared, [answer for answer in answers if isinstance(answer, BackendOutput)])
    chosen = _chosen(prepared, groups, trust)
    results = tuple(_verdict(prepared, answer, groups, chosen) for answer in answers)
    if trust is not None:
        status = PASS if chosen else results[0].exit_status
        refusal = "" if chosen else f"{trust} gave no answer: {results[0].message}"
        notes += filter(None, [_refutation(prepared, chosen)])
    else:
        status, refusal = _objection(prepared, results, chosen, bool(named))
        if refusal and refusal == _refutation(prepared, chosen):
            results = tuple(
                replace(each, status=Status.DIFFERS, message=refusal) if each.passed else each
                for each in results
            )
    if chosen is None or refusal:
        return Agreement(results, status, refusal, tuple(notes), (), {})
    return Agreement(results, PASS, "", tuple(notes), chosen.outputs, _witnesses(chosen, results, trust))


def _chosen(prepared: Prepared, groups: Sequence[Group], trust: BackendSpec | None) -> Group | None:
    if trust is None and prepared.allows_rounding:
        return min(
            groups, key=lambda found: (not found.is_within, bool(found.assessment.needs)), default=None
        )
    return next((found for found in groups if trust is None or str(trust) in found.names), None)


def _verdict(
    prepared: Prepared, answer: BackendOutput | Verdict, groups: Sequence[Group], chosen: Group | None
) -> Verdict:
    if isinstance(answer, Verdict):
        return answer
    if chosen is None:
        return Verdict(
            prepared.case.name, str(answer.backend), Status.SKIPPED, "the trusted backend has no answer"
        )
    own = next(found for found in groups if str(answer.backend) in found.names).assessment
    strict = replace(
        prepared, own_tolerances=(), case=replace(prepared.case, tolerance=_only_allowances(prepared))
    )
    verdict = compare(strict, answer.backend, answer.outputs, chosen.outputs)
    if prepared.allows_rounding and is_comparable(prepared, verdict, answer.outputs, chosen.outputs):
        verdict = with_rounding(strict, verdict, Assessed(answer.outputs, own), chosen.assessed, str(chosen))
        verdict = described(verdict, own) if verdict.status is Status.EXACT else verdict
    return replace(verdict, message=verdict.message and f"against {chosen}, {verdict.message}")


def _only_allowances(prepared: Prepared) -> Tolerance:
    """Drops ulp, atol and rtol, since backends that are only close do not confirm a golden."""
    return Tolerance(allow=prepared.case.tolerance.allow) if prepared.allows_rounding else EXACT


def _objection(
    prepared: Prepared, results: Sequence[Verdict], chosen: Group | None, named: bool
) -> tuple[int, str]:
    """The exit status, and why no golden can be recorded, if so."""
    if dissenters := [result.backend for result in results if result.status.wrong_bits]:
        return DIFFERS, f"there is dissent from {' and '.join(dissenters)}"
    if unjudged := [result.backend for result in results if result.status is Status.UNKNOWN]:
        return (
            NO_VERDICT,
            f"{' and '.join(unjudged)} gave other bits, and rounding is not proved to explain them",
        )
    if missing := [result for result in results if named and result.fails_sweep]:
        return worst(result.exit_status for result in missing), missing[0].message
    if chosen is None and (invalid := [result for result in results if result.status is Status.INVALID]):
        return invalid[0].exit_status, invalid[0].message
    if refutation := _refutation(prepared, chosen):
        return DIFFERS, refutation
    if chosen is not None and prepared.allows_rounding:
        # The precise evaluation is the second opinion.
        if chosen.is_within and not all(profile.is_reference for profile in chosen.profiles):
            return PASS, ""
        if not chosen.is_within and len(chosen.families) < 2:
            return NO_VERDICT, f"the answer of {chosen} cannot be judged: {chosen.assessment.reason}"
    if chosen is None or len(chosen.families) < 2:
        return NO_VERDICT, "fewer than two independent backends gave an answer"
    if prepared.program.has_floats and not any(profile.follows_spec for profile in chosen.profiles):
        return (
            NO_VERDICT,
            "the program has floats, so the interpreter or the reference must be among those that agree",
        )
    return PASS, ""


def _refutation(prepared: Prepared, chosen: Group | None) -> str:
    """Why the agreed outputs are wrong all the same, if they are. Compilers can share a fault."""
    if chosen is None or not (chosen.shares_a_fault or (chosen.is_beyond and prepared.allows_rounding)):
        return ""
    how = "exact arithmetic" if chosen.assessment.misses_exact else "a precise evaluation"
    return f"{how} gives another answer than {chosen}, in output {chosen.assessment.output}"


def _witnesses(chosen: Group, results: Sequence[Verdict], trust: BackendSpec | None) -> dict[str, Any]:
    backends = [witness_entry(member.backend, member.identity) for member in chosen.members]
    witnesses: dict[str, Any] = {"xladiff": __version__, "backends": backends}
    if trust is not None:
        witnesses["trusted"] = str(trust)
        witnesses["dissent"] = [result.backend for result in results if result.status.has_unequal_bits]
    return witnesses
