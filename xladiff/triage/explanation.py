"""Why a case fails, and where."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.auditing import Finding, Nonfinite, OutOfTime, audit_testcase, is_finite
from xladiff.base import InternalError, Rounding, XladiffError
from xladiff.checking import Generation, failed, with_stand_in
from xladiff.model import BackendSpec, Case, Verdict
from xladiff.oracle import Cause, Diagnosis
from xladiff.runtime import Session
from xladiff.triage.failing_run import FailingRun, first_run
from xladiff.triage.localize import locate
from xladiff.triage.partitioning import Partitioning, examine_partitioning
from xladiff.triage.pass_bisection import passes_that_matter
from xladiff.triage.stability.findings import Stability
from xladiff.triage.stability.nonfinite_blame import with_stability
from xladiff.triage.workarounds import as_xla_flags, find_workaround


@dataclass(frozen=True)
class Explanation:
    verdict: Verdict
    diagnosis: Diagnosis | None = None  # None where there is nothing to explain
    culprit: Finding | None = None
    first_nonfinite: Nonfinite | None = None
    partitioning: Partitioning | None = None
    passes: tuple[str, ...] = ()
    workaround: BackendSpec | None = None
    golden_suspect: bool = False
    reference: BackendSpec | None = None
    output_names: tuple[str, ...] = ()
    is_cut_short: bool = False
    compiles: int = 0
    stability: Stability = field(default_factory=Stability)

    @property
    def xla_flags(self) -> str | None:
        return as_xla_flags(self.workaround) if self.workaround else None


def explain_case(
    session: Session,
    case: Case,
    backend: BackendSpec,
    reference: BackendSpec | None = None,
    generation: Generation | None = None,
    seconds: float = math.inf,
) -> Explanation:
    """`seconds` bounds the experiments. What is known when they run out is still returned."""
    deadline = time.monotonic() + seconds
    try:
        run = first_run(session, case, backend, reference, generation or Generation(), deadline)
    except XladiffError as error:
        return Explanation(failed(case.name, backend, error))
    found = Explanation(run.verdict, reference=run.reference, output_names=run.prepared.program.output_names)
    if run.verdict.passed and not all(map(is_finite, run.outputs)):
        with contextlib.suppress(XladiffError):
            audited = audit_testcase(run.runner, run.testcase, run.outputs)
            audited, stability = with_stability(run.runner, run.testcase, run.outputs, audited)
            found = replace(found, first_nonfinite=audited.first_nonfinite, stability=stability)
    if not run.verdict.status.backend_failed or run.verdict.is_fault_elsewhere:
        return found
    try:
        for stage in _stages(run, found):
            found = stage
    except OutOfTime:
        diagnosis = found.diagnosis or run.undiagnosed("the time for experiments ran out")
        found = replace(found, diagnosis=diagnosis, is_cut_short=True)
    except InternalError:
        raise
    except XladiffError as error:
        found = replace(found, diagnosis=found.diagnosis or run.undiagnosed(error.message))
    return replace(found, compiles=len(run.runner.compiled) + 1)


def _stages(run: FailingRun, found: Explanation) -> Iterator[Explanation]:
    """Yield the explanation after each experiment, so that running out of time loses only the later ones."""
    runner, prepared = run.runner, run.prepared
    for located in locate(run):
        verdict = run.verdict
        if located.diagnosis.is_past_its_limit and verdict.rounding is not Rounding.BEYOND:
            verdict = replace(verdict, rounding=Rounding.BEYOND, rounding_detail=None)
        found = replace(
            found,
            verdict=verdict,
            diagnosis=located.diagnosis,
            culprit=located.culprit,
            first_nonfinite=located.nonfinite,
            golden_suspect=located.golden_suspect,
            stability=located.stability,
        )
        yield found
    cause, seen = located.diagnosis.cause, located.seen
    if cause is Cause.INSTABILITY:
        return
    if not prepared.expected and cause is not Cause.HANG:
        with contextlib.suppress(XladiffError):
            prepared = with_stand_in(runner.session, prepared, runner.backend, None)
    if seen is not None and run.testcase.graph.devices > 1:
        for partitioning in examine_partitioning(runner, prepared, run.testcase.graph, seen):
            found = replace(found, partitioning=partitioning)
            yield found
    cures = passes_that_matter(runner, seen) if seen else []
    found = replace(found, passes=tuple(name for names in cures for name in names))
    yield found
    if prepared.expected and not found.golden_suspect and (cause is not Cause.HANG or cures):
        yield replace(found, workaround=find_workaround(runner, prepared, cause, cures))
