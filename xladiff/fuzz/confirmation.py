"""Reduces a suspect, and confirms that the reduced case shows a real fault."""

import time
from collections.abc import Sequence
from dataclasses import replace

from xladiff.base import EXACT, ROUNDING, Tolerance, Unavailable
from xladiff.checking import references_for
from xladiff.fuzz.conditions import conditions_of
from xladiff.fuzz.findings import Fault, identifying_ops
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.model import BackendSpec
from xladiff.oracle import Cause, evaluate
from xladiff.triage import Reduction, observe, reduce_failure


def reduced(suspect: Screened, seconds: float, deadline: float) -> Reduction | None:
    """The smallest case that fails as the suspect does. None if the suspect passes in a new worker.

    The `seconds` for shrinking start once it has failed again, which for a hang takes longer than they last.
    """
    tolerance = Tolerance(allow=(ROUNDING,)) if suspect.mode is Mode.FLOAT else EXACT
    runner = replace(suspect.runner, tolerance=tolerance, deadline=deadline)
    seen = observe(replace(runner, fresh=True), suspect.sample)
    if seen is None:
        return None
    return reduce_failure(replace(runner, deadline=min(deadline, time.monotonic() + seconds)), seen)


def confirmed(suspect: Screened, reduction: Reduction, others: Sequence[BackendSpec]) -> Fault | None:
    """The fault, if the reduced case fails in a new worker too. `others` are asked whether they share it."""
    testcase, explanation, cause = reduction.testcase, reduction.explanation, reduction.diagnosis.cause
    runner, mode = suspect.runner, suspect.mode
    # What is left of a float program may well have one right answer.
    if mode is Mode.FLOAT and not evaluate(testcase.graph, testcase.inputs).freedoms:
        mode = Mode.EXACT
    sample = Sample(testcase.graph, testcase.inputs, reduction.expected)
    (small,) = screen(replace(runner, fresh=True), [sample], mode)
    if small.outcome is not Outcome.SUSPECT or not reduction.has_golden:
        return None
    small = replace(small, runner=runner)
    if bool(small.signature) != (cause in (Cause.CRASH, Cause.HANG)):
        return None
    if not small.signature and mode is not Mode.FLOAT and not _is_wrong_code(small, cause):
        return None
    return Fault(
        str(reduction.backend),
        str(cause),
        identifying_ops(testcase),
        frozenset(explanation.passes if explanation else ()),
        small.signature,
        str(explanation.workaround or "") if explanation else "",
        mode,
        conditions_of(testcase),
        also_on=frozenset(str(backend) for backend in others if _fails_alike(small, backend)),
    )


def _fails_alike(suspect: Screened, backend: BackendSpec) -> bool:
    there = suspect.rerun(backend=backend)
    return there.outcome is Outcome.SUSPECT and there.signature == suspect.signature


def _is_wrong_code(suspect: Screened, cause: Cause) -> bool:
    """The spec must fix the result, and some compiler must give the reference's answer."""
    if cause not in (Cause.MISCOMPILE, Cause.NONDETERMINISM):
        return False
    runner = suspect.runner
    if suspect.mode is Mode.SHARDED:
        return _passes(suspect, runner.backend.as_unsharded())
    witnesses = references_for(runner.session, runner.load(suspect.sample), runner.backend)
    return any(_passes(suspect, witness) for witness in witnesses)


def _passes(suspect: Screened, backend: BackendSpec) -> bool:
    try:
        return suspect.rerun(backend=backend).outcome is Outcome.PASSED
    except Unavailable:
        return False
