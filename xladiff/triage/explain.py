"""Why a case fails, and where."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.errors import Unsupported, XladiffError
from xladiff.execution.session import Session
from xladiff.graph.testcase import Testcase
from xladiff.judge.backend_outputs import ask_stand_in
from xladiff.judge.check import check_prepared, failed
from xladiff.judge.commands import command_for
from xladiff.judge.preparing import Generation, Prepared, prepare
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.verdict import Status, Verdict
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.culprit import Culprit, Place, culprit_of
from xladiff.triage.golden import examine_golden, is_golden_to_blame, symptom_of_golden
from xladiff.triage.localize import calibrate, first_observation, is_golden, locate
from xladiff.triage.runner import OutOfTime, Runner
from xladiff.triage.symptoms import REPEATS, Grade, Observation
from xladiff.triage.workarounds import as_xla_flags, find_workaround, passes_that_matter

_TRIALS = 3
_LONGEST_WAIT_FOR_A_HANG = 10


@dataclass(frozen=True)
class Explanation:
    verdict: Verdict
    diagnosis: Diagnosis | None = None  # None where there is nothing to explain
    culprit: Culprit | None = None
    passes: tuple[str, ...] = ()
    workaround: BackendSpec | None = None
    xla_flags: str | None = None
    golden_suspect: bool = False
    reference: BackendSpec | None = None
    compiles: int = 0


@dataclass
class FailingRun:
    """A case that has been run once, with what it takes to look into it."""

    prepared: Prepared
    verdict: Verdict
    runner: Runner
    reference: BackendSpec | None
    doubts: list[str] = field(default_factory=list)

    def observe(self) -> Observation | Explanation:
        """The failure as a search can follow it, or the explanation if there is no following it."""
        plain = Explanation(self.verdict, reference=self.reference)
        runner, status = self.runner, self.verdict.status
        try:
            testcase = Testcase(
                runner.session.reader(runner.backend).as_graph(self.prepared.program), self.prepared.inputs
            )
        except Unsupported as error:
            return replace(plain, diagnosis=self.undiagnosed(error.message))
        truth = (
            calibrate(runner, self.prepared, testcase, self.reference) if status is Status.DIFFERS else None
        )
        seen = first_observation(runner, testcase, status)
        if truth is not None and not is_golden(self.prepared, truth.outputs):
            straying = symptom_of_golden(runner, self.prepared, testcase, truth)
            if seen is None or is_golden_to_blame(self.verdict, seen, straying):
                diagnosis, is_suspect = examine_golden(
                    runner, testcase, truth, straying, self.reference, seen
                )
                lender = (op for op, backend in truth.borrowed.items() if backend == runner.backend)
                culprit = next((Culprit(Place.of(op), (), (), None) for op in lender), None)
                return replace(plain, diagnosis=diagnosis, culprit=culprit, golden_suspect=is_suspect)
            how = (
                "within rounding" if straying and straying.grade is Grade.SLIGHT else "by more than rounding"
            )
            self.doubts.append(f"{self.reference or 'the golden'} differs from strict evaluation too, {how}")
        return seen or replace(plain, diagnosis=self.undiagnosed("it could not be followed into the program"))

    def undiagnosed(self, why: str) -> Diagnosis:
        causes = {
            Status.DIFFERS: Cause.UNKNOWN,
            Status.NONDETERMINISTIC: Cause.NONDETERMINISM,
            Status.TIMEOUT: Cause.HANG,
        }
        return Diagnosis(causes.get(self.verdict.status, Cause.CRASH), (self.verdict.message, why))


def first_run(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None,
    generation: Generation,
    deadline: float = math.inf,
) -> FailingRun:
    """With no inputs, it takes the first of a few generated sets that fails."""
    prepared = prepare(session, case, backend, generation, with_lines=True).require_outputs()
    session.identity(backend)
    for trial in range(_TRIALS if prepared.generation else 1):
        prepared, used, verdict = _run_once(
            session, prepared.reseeded(generation.seed + trial) if trial else prepared, backend, reference
        )
        if not verdict.passed:
            break
    # A candidate that takes far longer than the whole case did is not worth the wait.
    patience = _LONGEST_WAIT_FOR_A_HANG if verdict.status is Status.TIMEOUT else 20 + 10 * verdict.seconds
    failing = next((output.index for output in verdict.outputs if not output.passed), 0)
    runner = Runner(
        session, backend, prepared.tolerance(failing), min(session.settings.timeout, patience), deadline
    )
    options = ["--reference", str(reference)] * (reference is not None)
    command = command_for("explain", case, [backend], *options, generation=prepared.generation)
    return FailingRun(prepared, replace(verdict, command="" if verdict.passed else command), runner, used)


def _run_once(
    session: Session, prepared: Prepared, backend: BackendSpec, named: BackendSpec | None
) -> tuple[Prepared, BackendSpec | None, Verdict]:
    reference = None
    if named is not None or (not prepared.case.expected and not prepared.own_tolerances):
        try:
            session.run(prepared.program, backend, prepared.inputs)
        except XladiffError as error:
            # A crash needs no reference, and every backend may share a hang.
            return replace(prepared, expected=None), None, failed(prepared.case.name, backend, error)
        answer = ask_stand_in(session, prepared, backend, named)
        prepared, reference = replace(prepared, expected=answer.outputs, golden_edited=False), answer.backend
    verdict = check_prepared(session, prepared, backend, REPEATS, pictures=True)
    if reference is not None and verdict.status is Status.DIFFERS:
        verdict = replace(verdict, message=f"against {reference}, {verdict.message}")
    return prepared, reference, verdict


def explain(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None = None,
    generation: Generation | None = None,
    seconds: float = math.inf,
) -> Explanation:
    try:
        failing_run = first_run(
            session, case, backend, reference, generation or Generation(), time.monotonic() + seconds
        )
    except XladiffError as error:
        return Explanation(failed(case.name, backend, error))
    found = Explanation(failing_run.verdict, reference=failing_run.reference)
    if not failing_run.verdict.status.backend_failed or failing_run.verdict.blameless:
        return found
    found = replace(found, diagnosis=failing_run.undiagnosed("the time for experiments ran out"))
    with contextlib.suppress(OutOfTime):
        for stage in _stages(failing_run):
            found = stage
    return replace(found, compiles=len(failing_run.runner.compiled) + 1)


def _stages(failing_run: FailingRun) -> Iterator[Explanation]:
    """Each says more than the one before, so that running out of time loses only the rest."""
    runner, first = failing_run.runner, failing_run.observe()
    cures: list[tuple[str, ...]] = []
    if isinstance(first, Explanation):
        found = first
    else:
        located = locate(runner, first)
        diagnosis = replace(located.diagnosis, evidence=(*located.diagnosis.evidence, *failing_run.doubts))
        found = Explanation(
            failing_run.verdict, diagnosis, culprit_of(located.observation), reference=failing_run.reference
        )
        yield found
        cures = passes_that_matter(runner, located.clearest)
        found = replace(found, passes=tuple(name for names in cures for name in names))
    yield found
    assert found.diagnosis is not None
    if found.golden_suspect or (found.diagnosis.cause is Cause.HANG and not cures):
        return
    prepared = failing_run.prepared
    if not prepared.expected:
        with contextlib.suppress(XladiffError):
            prepared = replace(
                prepared, expected=ask_stand_in(runner.session, prepared, runner.backend, None).outputs
            )
    workaround = (
        find_workaround(runner, prepared, found.diagnosis.cause, cures) if prepared.expected else None
    )
    yield replace(found, workaround=workaround, xla_flags=as_xla_flags(workaround) if workaround else None)
