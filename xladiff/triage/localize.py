"""From a failing case to the few ops that make it fail, and their cause."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.auditing.exposing.segments import with_weights_as_arguments
from xladiff.auditing.findings import Finding, Findings, Nonfinite, Place
from xladiff.auditing.nonfinite import is_finite
from xladiff.auditing.program import audit_testcase
from xladiff.auditing.runner import Runner
from xladiff.base.compare.tolerance import EXACT
from xladiff.base.errors import counted
from xladiff.model.testcase import Testcase
from xladiff.model.verdict import Status
from xladiff.ops.annotations import computing_ops
from xladiff.oracle import Rounding
from xladiff.oracle.causes import Cause, Diagnosis
from xladiff.oracle.single_op.context import computes
from xladiff.triage.attribution import Difference
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.shrinking import cuts, manual_regions, regions, shardings
from xladiff.triage.shrinking.search import Search
from xladiff.triage.stability.findings import Stability
from xladiff.triage.stability.nonfinite_blame import with_stability
from xladiff.triage.symptoms import REPEATS, Observation, observe, truth_of

KEEPING_VALUES = (
    shardings.drop_partitioning,
    cuts.inline_calls,
    cuts.drop_outputs,
    shardings.cut_sections,
    cuts.cut_tail,
    cuts.cut_ops,
    cuts.return_operands,
    regions.enter_regions,
    manual_regions.enter_manual_regions,
)
_WITH_NONFINITE = Cause.UNKNOWN, Cause.INSTABILITY


@dataclass(frozen=True)
class Located:
    diagnosis: Diagnosis
    culprit: Finding | None = None
    seen: Observation | None = None  # a small testcase that shows it, with the user's own values
    nonfinite: Nonfinite | None = None
    golden_suspect: bool = False
    stability: Stability = field(default_factory=Stability)


def locate(run: FailingRun) -> Iterator[Located]:
    """At least one, and each says more than the one before."""
    if not run.outputs or run.testcase.graph.devices > 1:
        yield from _without_audit(run)
        return
    detail = run.verdict.rounding_detail
    failing = {each.index for each in run.verdict.outputs if not each.passed} or range(len(run.outputs))
    own = Rounding.BEYOND if detail and detail.far in ("output", "both") else None
    known = Rounding.WITHIN if run.verdict.rounding is Rounding.WITHIN else own
    findings = audit_testcase(run.runner, run.testcase, run.outputs, failing, known)
    findings, stability = with_stability(run.runner, run.testcase, run.outputs, findings)
    stability = stability.of_outputs(failing)
    is_shown = not all(map(is_finite, (*run.outputs, *(run.prepared.expected or ()))))
    reaching = tuple(each for each in findings.ops if any(at in failing for at in each.outputs))
    for located in _with_audit(run, replace(findings, ops=reaching), stability):
        keeps = is_shown or located.golden_suspect or located.diagnosis.cause in _WITH_NONFINITE
        yield replace(located, nonfinite=findings.first_nonfinite if keeps else None, stability=stability)


def _with_audit(run: FailingRun, findings: Findings, stability: Stability) -> Iterator[Located]:
    """A miscompile comes first, also where it lies under a harmless difference."""
    departures = sorted((each for each in findings.ops if each.cause), key=lambda each: each.urgency)
    fault = next((each for each in departures if each.cause is Cause.MISCOMPILE), None)
    if fault is not None:
        yield from _followed(run.runner, fault, fault.diagnosis)
        return
    if not run.is_comparable:
        yield from _without_audit(run)
        return
    yield Located(run.undiagnosed(_tally(findings)), next(iter(findings.faults), None))
    difference = Difference.of(run)
    if not findings.faults and (unstable := difference.of_instability(stability)):
        yield Located(unstable, stability.unstable[0].op)
        return
    if blame := difference.of_the_golden():
        yield Located(blame, golden_suspect=True)
        return
    for finding in difference.suspects(departures, bool(findings.same_bits)):
        if finding.rounding is Rounding.BEYOND or difference.shows_in(_core(run.runner, finding)):
            yield from _followed(run.runner, finding, difference.diagnosis(finding, departures))
            return
    if difference.proof is not None:
        yield Located(difference.proof)
    if difference.proof is not None or run.verdict.rounding is not Rounding.UNKNOWN:
        yield from (
            each for each in _searched(run) if difference.is_accounted_for_by(each.diagnosis, each.seen)
        )


def _tally(findings: Findings) -> str:
    judged = len(findings.ops) - len(findings.unchecked)
    parts = [f"of {counted(judged, 'op')} that the audit judged, none is proved a miscompile"]
    parts += [f"{len(findings.allowed):,} are not correctly rounded"] * bool(findings.allowed)
    parts += [
        f"{len(findings.unchecked):,} more could not be judged ({each.evidence})"
        for each in findings.unchecked[:1]
    ]
    return "; ".join([*parts, *(each.evidence for each in findings.faults[:1])])


def _core(runner: Runner, finding: Finding) -> Testcase:
    """The excerpt without the neighbours that compute, unless the finding names them."""
    excerpt = finding.excerpt
    assert excerpt is not None
    ops = [op for op in excerpt.main.ops if not computes(op) or Place.of(op) in finding.places]
    truth = truth_of(runner, excerpt) if len(ops) < len(excerpt.main.ops) else None
    return excerpt.rebuilt(ops, excerpt.main.returns, truth.values) if truth else excerpt


def _followed(runner: Runner, finding: Finding, diagnosis: Diagnosis) -> Iterator[Located]:
    """The op among its neighbours, cut down to those that it needs."""
    yield Located(diagnosis, finding)
    if finding.excerpt is None:
        return
    exact = replace(runner, tolerance=EXACT)
    tries = (observe(exact, each) for each in dict.fromkeys([_core(runner, finding), finding.excerpt]))
    seen = next((each for each in tries if each is not None and _shows(finding, each)), None)
    if seen is None:
        return
    small = narrowed(runner, seen)
    needed = _places(small.testcase)
    together = needed if finding.place in needed else finding.together
    yield Located(diagnosis, replace(finding, together=together if len(together) > 1 else ()), small)


def _shows(finding: Finding, seen: Observation) -> bool:
    """A fault must not turn into mere rounding."""
    symptom = seen.symptom
    return (
        finding.rounding is not Rounding.BEYOND
        or symptom.rounding is not Rounding.WITHIN
        or finding.cause is symptom.cause
    )


def _without_audit(run: FailingRun) -> Iterator[Located]:
    yield Located(run.undiagnosed("it could not be followed into the program"))
    if run.is_comparable and (blame := Difference.of(run).of_the_golden()):
        yield Located(blame, golden_suspect=True)
    else:
        yield from _searched(run)


def _searched(run: FailingRun) -> Iterator[Located]:
    """Cuts the whole program down, for a failure that no exposed op shows."""
    if (whole := observe_whole(run)) is None:
        return
    if whole.symptom.signature and whole.symptom.proof:
        yield Located(whole.symptom.proof, seen=whole)
    small = narrowed(run.runner, whole)
    symptom, places = small.symptom, _places(small.testcase)
    diagnosis = diagnosis_of(small)
    culprit = symptom.finding or (Finding(places[-1], symptom.rounding) if places else None)
    if culprit is not None:
        place = culprit.place if culprit.place in places or not places else places[-1]
        culprit = replace(culprit, place=place, together=places if len(places) > 1 else ())
    yield Located(diagnosis, culprit, small)


def observe_whole(run: FailingRun) -> Observation | None:
    status = run.verdict.status
    repeat = REPEATS if status is Status.NONDETERMINISTIC else 2
    for testcase in dict.fromkeys([with_weights_as_arguments(run.testcase), run.testcase]):
        for tolerance in dict.fromkeys([run.runner.tolerance, EXACT]):
            if seen := observe(
                replace(run.runner, tolerance=tolerance),
                testcase,
                repeat,
                status in (Status.DIFFERS, Status.UNKNOWN),
            ):
                run.runner.tolerance = tolerance
                return seen
    return None


def diagnosis_of(small: Observation) -> Diagnosis:
    symptom = small.symptom
    found = symptom.proof or (symptom.finding and symptom.finding.diagnosis)
    return found or Diagnosis(Cause.UNKNOWN, ("no experiment accounts for the difference",))


def narrowed(runner: Runner, first: Observation) -> Observation:
    search = Search(runner, first)
    search.settle(KEEPING_VALUES)
    return search.best


def _places(testcase: Testcase) -> tuple[Place, ...]:
    return tuple(map(Place.of, computing_ops(testcase.graph) or testcase.main.ops))
