"""Goldens that independent backends agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from xladiff import __version__
from xladiff.compare.outputs import identical
from xladiff.compare.tolerance import EXACT
from xladiff.execution.session import Session
from xladiff.judge.backend_outputs import BackendOutput, ask_oracle, default_backends, run_on
from xladiff.judge.check import compare
from xladiff.judge.preparing import Prepared
from xladiff.judge.voting import Group, group
from xladiff.model.backend import INTERPRETER, BackendSpec
from xladiff.model.verdict import DIFFERS, NO_VERDICT, PASS, Status, Verdict, worst
from xladiff.values.types import Array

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
    groups = group([answer for answer in answers if isinstance(answer, BackendOutput)])
    chosen = next((found for found in groups if trust is None or str(trust) in found.names), None)
    results = tuple(_verdict(prepared, answer, chosen) for answer in answers)
    if trust is not None:
        status = PASS if chosen else results[0].exit_status
        refusal = "" if chosen else f"{trust} gave no answer: {results[0].message}"
    else:
        status, refusal = _objection(session, prepared, results, chosen, bool(named))
    if chosen is None or refusal:
        return Agreement(results, status, refusal, tuple(notes), (), {})
    return Agreement(results, PASS, "", tuple(notes), chosen.outputs, _witnesses(chosen, results, trust))


def _verdict(prepared: Prepared, answer: BackendOutput | Verdict, chosen: Group | None) -> Verdict:
    if isinstance(answer, Verdict):
        return answer
    if chosen is None:
        return Verdict(
            prepared.case.name, str(answer.backend), Status.SKIPPED, "the trusted backend has no answer"
        )
    verdict = compare(prepared, answer.backend, answer.outputs, chosen.outputs, tolerance=lambda _: EXACT)
    return replace(verdict, message=verdict.message and f"against {chosen}, {verdict.message}")


def _objection(
    session: Session, prepared: Prepared, results: Sequence[Verdict], chosen: Group | None, named: bool
) -> tuple[int, str]:
    if dissenters := [result.backend for result in results if result.status.wrong_bits]:
        return DIFFERS, f"there is dissent from {' and '.join(dissenters)}"
    stopping = (Status.INVALID, Status.UNAVAILABLE) if named else ()
    if missing := [result for result in results if result.status in stopping]:
        return worst(result.exit_status for result in missing), missing[0].message
    if chosen is None and (invalid := [result for result in results if result.status is Status.INVALID]):
        return invalid[0].exit_status, invalid[0].message
    if chosen is None or len(chosen.families) < 2:
        return NO_VERDICT, "fewer than two independent backends gave an answer"
    if prepared.program.has_floats and INTERPRETER not in chosen.families:
        return NO_VERDICT, "the program has floats, so the interpreter must be among those that agree"
    # Two compilers have been seen to share a fault.
    by_spec = ask_oracle(session, prepared.program, prepared.inputs)
    if by_spec and not by_spec.liberties and not identical(by_spec.outputs, chosen.outputs):
        return DIFFERS, f"{chosen} agree, but exact arithmetic gives another answer"
    return PASS, ""


def _witnesses(chosen: Group, results: Sequence[Verdict], trust: BackendSpec | None) -> dict[str, Any]:
    backends = [
        {"backend": str(member.backend), "version": member.identity.version, "device": member.identity.device}
        for member in chosen.members
    ]
    witnesses: dict[str, Any] = {"xladiff": __version__, "backends": backends}
    if trust is not None:
        witnesses["trusted"] = str(trust)
        witnesses["dissent"] = [result.backend for result in results if result.status.wrong_bits]
    return witnesses
