"""From a suspect to a reduced, explained and confirmed case."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.base.compare.tolerance import EXACT, Tolerance
from xladiff.base.errors import Unavailable
from xladiff.checking.backend_outputs import references_for
from xladiff.fuzz.conditions import conditions_of
from xladiff.fuzz.findings import Fault, identifying_ops
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.recognition import Suspect
from xladiff.fuzz.screening import Outcome
from xladiff.model.backend import BackendSpec
from xladiff.model.testcase import Testcase
from xladiff.oracle import evaluate
from xladiff.oracle.causes import Cause
from xladiff.triage.reduce import Reduction, reduce
from xladiff.triage.symptoms import observe, signature_of


def reduced(suspect: Suspect, deadline: float) -> Reduction | None:
    """None if it does not fail in a new worker."""
    tolerance = Tolerance(allow=("rounding",)) if suspect.mode is Mode.FLOAT else EXACT
    runner = replace(suspect.runner, tolerance=tolerance, deadline=deadline)
    seen = observe(replace(runner, fresh=True), suspect.sample.testcase, repeat=2)
    return None if seen is None else reduce(runner, seen)


def confirmed(
    suspect: Suspect, reduction: Reduction, others: Sequence[BackendSpec], wrapping: bool
) -> Fault | None:
    """The reduced case must fail in a new worker too. `others` are asked whether they share the fault."""
    testcase, explanation = reduction.testcase, reduction.explanation
    sample = Sample(testcase.graph, testcase.inputs, reduction.expected)
    # What is left of a float program may well have one right answer.
    if suspect.mode is Mode.FLOAT and not _rounds(testcase):
        suspect = replace(suspect, mode=Mode.EXACT)
    again = replace(suspect, runner=replace(suspect.runner, fresh=True)).again(sample)
    if not again or not reduction.has_golden:
        return None
    again, signature = replace(again, runner=suspect.runner), signature_of(again.screened.failure)
    if bool(signature) != (reduction.diagnosis.cause in (Cause.CRASH, Cause.HANG)):
        return None
    if not signature and suspect.mode is not Mode.FLOAT and not _is_wrong_code(again, reduction, wrapping):
        return None
    elsewhere = (again.again(backend=other) for other in others)
    return Fault(
        str(reduction.backend),
        str(reduction.diagnosis.cause),
        identifying_ops(testcase),
        frozenset(explanation.passes if explanation else ()),
        signature,
        str(explanation.workaround or "") if explanation else "",
        suspect.mode,
        conditions_of(testcase),
        frozenset(str(each.runner.backend) for each in elsewhere if each and _fails_alike(each, again)),
    )


def _rounds(testcase: Testcase) -> bool:
    return bool(evaluate(testcase.graph, testcase.inputs).freedoms)


def _fails_alike(one: Suspect, other: Suspect) -> bool:
    return signature_of(one.screened.failure) == signature_of(other.screened.failure)


def _is_wrong_code(suspect: Suspect, reduction: Reduction, wrapping: bool) -> bool:
    """The spec must fix the result, and some compiler must give the reference's answer."""
    cause, runner = reduction.diagnosis.cause, suspect.runner
    if cause not in (Cause.MISCOMPILE, Cause.NONDETERMINISM, *[Cause.IMPLEMENTATION_DEFINED] * wrapping):
        return False
    witnesses = references_for(runner.session, runner.load(reduction.testcase), runner.backend)
    if suspect.mode is Mode.SHARDED:
        witnesses = [runner.backend.as_unsharded()]
    return any(_passes(suspect, witness) for witness in witnesses)


def _passes(suspect: Suspect, backend: BackendSpec) -> bool:
    try:
        return suspect.again(backend=backend).screened.outcome is Outcome.PASSED
    except Unavailable:
        return False
