"""The first run of a case, from which `explain` and `reduce` start."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property

from xladiff.auditing import Runner
from xladiff.base import Array, UnequalDevices, XladiffError
from xladiff.checking import (
    Generation,
    Prepared,
    against_golden,
    command_for,
    failed,
    is_comparable,
    judge,
    needs_own_worker,
    prepare,
    with_stand_in,
)
from xladiff.model import BackendSpec, Case, Status, Testcase, Verdict
from xladiff.oracle import Cause, Diagnosis
from xladiff.runtime import Session
from xladiff.triage.observations import REPEATS
from xladiff.triage.replication_check import check_replication

_TRIALS = 3
_LONGEST_WAIT_FOR_A_HANG = 10  # seconds
_CAUSE_OF_STATUS = {
    Status.DIFFERS: Cause.UNKNOWN,
    Status.UNKNOWN: Cause.UNKNOWN,
    Status.NONDETERMINISTIC: Cause.NONDETERMINISM,
    Status.TIMEOUT: Cause.HANG,
}


@dataclass(frozen=True)
class FailingRun:
    prepared: Prepared
    verdict: Verdict
    runner: Runner
    outputs: tuple[Array, ...]  # empty if it gave none, or more than one answer

    @property
    def reference(self) -> BackendSpec | None:
        """The backend whose outputs stand in for a golden."""
        return self.prepared.golden_from

    @property
    def is_comparable(self) -> bool:
        expected = self.prepared.expected or ()
        return bool(self.outputs) and is_comparable(self.prepared, self.verdict, self.outputs, expected)

    @cached_property
    def testcase(self) -> Testcase:
        return self.runner.testcase(self.prepared.program, self.prepared.inputs)

    def undiagnosed(self, why: str) -> Diagnosis:
        """The diagnosis where no experiment has proved more than the status says."""
        return Diagnosis(_CAUSE_OF_STATUS.get(self.verdict.status, Cause.CRASH), (self.verdict.message, why))


def first_run(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None,
    generation: Generation,
    deadline: float = math.inf,
) -> FailingRun:
    """Run the case. If it has no inputs, a few generated sets are tried until one fails."""
    prepared = prepare(session, case, backend, generation, with_lines=True).require_outputs()
    session.identity(backend)
    for trial in range(_TRIALS if prepared.generation else 1):
        attempt = prepared.reseeded(generation.seed + trial) if trial else prepared
        prepared, verdict, outputs = _run_once(session, attempt, backend, reference)
        if not verdict.passed:
            break
    # A candidate that takes far longer than the whole case did is not worth the wait.
    patience = _LONGEST_WAIT_FOR_A_HANG if verdict.status is Status.TIMEOUT else 60 + 20 * verdict.seconds
    failing = next((output.index for output in verdict.outputs if not output.passed), 0)
    timeout, options = min(session.settings.timeout, patience), prepared.program.compile_options
    runner = Runner(session, backend, prepared.tolerance(failing), timeout, deadline, compile_options=options)
    words = [] if reference is None else ["--reference", str(reference)]
    command = command_for("explain", case, [backend], *words, generation=prepared.generation)
    run = FailingRun(prepared, replace(verdict, command="" if verdict.passed else command), runner, outputs)
    try:
        if verdict.status is Status.DIFFERS and prepared.program.partitions > 1:
            check_replication(runner, run.testcase)
    except UnequalDevices as error:
        return replace(run, verdict=failed(case.name, backend, error))
    return run


def _run_once(
    session: Session, prepared: Prepared, backend: BackendSpec, named: BackendSpec | None
) -> tuple[Prepared, Verdict, tuple[Array, ...]]:
    started = time.perf_counter()
    needs_stand_in = named is not None or (not prepared.case.expected and not prepared.own_tolerances)
    needs_new_worker = needs_own_worker(prepared.case, backend)
    try:
        run = session.run(prepared.program, backend, prepared.inputs, REPEATS, fresh=needs_new_worker)
    except XladiffError as error:
        # A crash needs no reference, and every backend may share a hang.
        verdict = replace(failed(prepared.case.name, backend, error), seconds=time.perf_counter() - started)
        return replace(prepared, expected=None) if needs_stand_in else prepared, verdict, ()
    seconds = time.perf_counter() - started
    if needs_stand_in:
        prepared = with_stand_in(session, prepared, backend, named)
    verdict = replace(judge(prepared, backend, run, pictures=True, session=session), seconds=seconds)
    if run.other_outputs is not None:
        return prepared, verdict, ()
    if verdict.rounding is None and verdict.status is not Status.INVALID:
        verdict = against_golden(session, prepared, backend, run.outputs, verdict)
    if needs_stand_in and verdict.status.has_unequal_bits:
        verdict = replace(verdict, message=f"against {prepared.golden_from}, {verdict.message}")
    return prepared, verdict, run.outputs
