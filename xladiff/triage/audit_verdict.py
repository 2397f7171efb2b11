"""The audit of a case on a backend, with its verdict."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from xladiff.auditing import Findings, Runner, audit_testcase, is_finite
from xladiff.base import XladiffError, counted, label, name_at
from xladiff.checking import Generation, Prepared, command_for, failed, hint_for, prepare, unstable
from xladiff.model import BackendSpec, Case, Status, Verdict
from xladiff.runtime import Session
from xladiff.triage.replication_check import check_replication
from xladiff.triage.stability.findings import Stability
from xladiff.triage.stability.nonfinite_blame import with_stability


@dataclass(frozen=True)
class Audit:
    verdict: Verdict
    findings: Findings | None = None  # None if the program did not run
    output_names: tuple[str, ...] = field(default=(), repr=False)
    compiles: int = 0
    nan_inputs: tuple[str, ...] = ()  # no op makes these NaNs, so `first_nonfinite` does not name them
    stability: Stability = field(default_factory=Stability)


def audit_case(
    session: Session,
    case: Case,
    backend: BackendSpec,
    generation: Generation | None = None,
    seconds: float = math.inf,
) -> Audit:
    """Judge each op of the case, which needs no golden. Ops not reached within `seconds` are unchecked."""
    started = time.monotonic()
    try:
        prepared = prepare(session, case, backend, generation or Generation(), with_lines=True)
        program = prepared.require_outputs().program
        run = session.run(program, backend, prepared.inputs)
        runner = Runner(session, backend, deadline=started + seconds, compile_options=program.compile_options)
        testcase = runner.testcase(program, prepared.inputs)
        check_replication(runner, testcase)
        findings = audit_testcase(runner, testcase, run.outputs)
        findings, stability = with_stability(runner, testcase, run.outputs, findings)
    except XladiffError as error:
        return Audit(failed(case.name, backend, error))
    if run.disagreement is not None and not findings.faults:
        return Audit(unstable(prepared, backend, run))
    status, message = _outcome(findings, prepared.tolerance(0).accepted_calls)
    if status.passed and stability.is_cut_short:
        status, message = Status.UNKNOWN, f"{message}, but its stability could not be judged"
    if status.passed and stability.unstable:
        message += ", but the program loses its own digits"
    verdict = Verdict(case.name, str(backend), status, message, seconds=time.monotonic() - started)
    if not status.passed:
        hint = hint_for(findings.unchecked, backend, "list {} under allow in its case.toml".format)
        command = command_for("audit", case, [backend], generation=prepared.generation)
        verdict = replace(verdict, hint=hint, command=command)
    nan_inputs = () if all(map(is_finite, run.outputs)) else _inputs_with_nan(prepared)
    return Audit(verdict, findings, program.output_names, len(runner.compiled) + 1, nan_inputs, stability)


def _inputs_with_nan(prepared: Prepared) -> tuple[str, ...]:
    names = prepared.program.input_names
    return tuple(
        label("input", at, name_at(names, at)) for at, x in enumerate(prepared.inputs) if (x != x).any()
    )


def _outcome(findings: Findings, accepted_calls: Collection[str]) -> tuple[Status, str]:
    judged = counted(len(findings.ops), "op")
    if faults := len(findings.faults):
        return Status.DIFFERS, f"{faults:,} of {judged} {'is' if faults == 1 else 'are'} beyond rounding"
    if unchecked := findings.unchecked_but(accepted_calls):
        is_in_doubt = any(each.cause is not None for each in unchecked)
        status = Status.UNKNOWN if is_in_doubt else Status.UNSUPPORTED
        return status, f"{len(unchecked):,} of {judged} could not be judged"
    if findings.allowed or findings.unchecked or not findings.same_bits:
        return Status.WITHIN_TOLERANCE, f"none of {judged} is beyond rounding"
    return Status.EXACT, f"each of {judged} gives the right bits"
