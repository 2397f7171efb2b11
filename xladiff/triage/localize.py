"""Finds the few ops that make a case fail, and the cause."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from xladiff.auditing import (
    Finding,
    Findings,
    Nonfinite,
    Place,
    Runner,
    audit_testcase,
    is_finite,
    with_weights_as_arguments,
)
from xladiff.base import EXACT, Rounding, counted
from xladiff.ir import MANUAL
from xladiff.model import Status, Testcase, Verdict
from xladiff.ops import computing_ops, definition
from xladiff.oracle import Cause, Diagnosis, computes
from xladiff.triage.attribution import Difference
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.observations import REPEATS, Observation, observe, truth_of
from xladiff.triage.shrinking import cuts, manual_regions, regions, shardings
from xladiff.triage.shrinking.search import Search
from xladiff.triage.stability.findings import Stability
from xladiff.triage.stability.nonfinite_blame import with_stability

# The passes after which the remaining ops still compute the values that they did in the user's program.
VALUE_PRESERVING_PASSES = (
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


@dataclass(frozen=True)
class Located:
    diagnosis: Diagnosis
    culprit: Finding | None = None
    seen: Observation | None = None  # a small testcase that shows the failure, with the user's own values
    nonfinite: Nonfinite | None = None
    golden_suspect: bool = False
    stability: Stability = field(default_factory=Stability)


def locate(run: FailingRun) -> Iterator[Located]:
    """Yield ever better answers, at least one, so that a caller who runs out of time keeps the last."""
    if not run.outputs:
        yield from _without_audit(run)
        return
    failing = {each.index for each in run.verdict.outputs if not each.passed} or range(len(run.outputs))
    findings = audit_testcase(run.runner, run.testcase, run.outputs, failing, _known_rounding(run.verdict))
    findings, stability = with_stability(run.runner, run.testcase, run.outputs, findings)
    stability = stability.of_outputs(failing)
    has_nonfinite = not all(map(is_finite, (*run.outputs, *(run.prepared.expected or ()))))
    reaching = tuple(finding for finding in findings.ops if any(at in failing for at in finding.outputs))
    for located in _with_audit(run, replace(findings, ops=reaching), stability):
        # A NaN that never reaches an output is worth showing only where nothing else explains the failure.
        is_unexplained = located.golden_suspect or located.diagnosis.cause in (
            Cause.UNKNOWN,
            Cause.INSTABILITY,
        )
        nonfinite = findings.first_nonfinite if has_nonfinite or is_unexplained else None
        yield replace(located, nonfinite=nonfinite, stability=stability)


def _known_rounding(verdict: Verdict) -> Rounding | None:
    """What the verdict already says of the backend's own outputs, whatever it says of the golden."""
    if verdict.rounding is Rounding.WITHIN:
        return Rounding.WITHIN
    detail = verdict.rounding_detail
    return Rounding.BEYOND if detail and detail.far in ("output", "both") else None


def _with_audit(run: FailingRun, findings: Findings, stability: Stability) -> Iterator[Located]:
    """A miscompile is reported first, even if a harmless difference hides it in the outputs."""
    inexact = sorted((finding for finding in findings.ops if finding.cause), key=lambda each: each.urgency)
    miscompile = next((finding for finding in inexact if finding.cause is Cause.MISCOMPILE), None)
    if miscompile is not None:
        yield from _around_finding(run, miscompile, miscompile.diagnosis)
        return
    if not run.is_comparable:
        yield from _without_audit(run)
        return
    yield Located(run.undiagnosed(_audit_summary(findings)), next(iter(findings.faults), None))
    difference = Difference.of(run)
    if not findings.faults and (diagnosis := difference.blame_instability(stability)):
        yield Located(diagnosis, stability.unstable[0].op)
        return
    if diagnosis := difference.blame_golden():
        yield Located(diagnosis, golden_suspect=True)
        return
    for finding in difference.candidates(inexact, bool(findings.same_bits)):
        needs_no_trial = finding.rounding is Rounding.BEYOND or finding.excerpt is None
        if needs_no_trial or difference.shows_in(_without_neighbours(run.runner, finding)):
            yield from _around_finding(run, finding, difference.diagnosis(finding, inexact))
            return
    if difference.cause.proof is not None:
        yield Located(difference.cause.proof)
    elif run.verdict.rounding is Rounding.UNKNOWN:
        return
    for located in _by_search(run):
        if difference.is_accounted_for_by(located.diagnosis, located.seen):
            yield located


def _audit_summary(findings: Findings) -> str:
    unchecked, judged = findings.unchecked, len(findings.ops) - len(findings.unchecked)
    parts = [f"of {counted(judged, 'op')} that the audit judged, none is proved a miscompile"]
    if findings.allowed:
        parts.append(f"{len(findings.allowed):,} are not correctly rounded")
    if unchecked:
        parts.append(f"{len(unchecked):,} more could not be judged ({unchecked[0].evidence})")
    if findings.faults:
        parts.append(findings.faults[0].evidence)
    return "; ".join(parts)


def _without_neighbours(runner: Runner, finding: Finding) -> Testcase:
    """The finding's excerpt without the other ops that compute, unless the finding names them."""
    excerpt = finding.excerpt
    assert excerpt is not None
    ops = [op for op in excerpt.main.ops if not computes(op) or Place.of(op) in finding.places]
    truth = truth_of(runner, excerpt) if len(ops) < len(excerpt.main.ops) else None
    return excerpt.rebuilt(ops, excerpt.main.returns, truth.values) if truth else excerpt


def _around_finding(run: FailingRun, finding: Finding, diagnosis: Diagnosis) -> Iterator[Located]:
    """Yield the finding, and then a testcase of its op with only the neighbours that it needs."""
    runner = run.runner
    yield Located(diagnosis, finding)
    excerpts = [_without_neighbours(runner, finding), finding.excerpt] if finding.excerpt else []
    for testcase in dict.fromkeys(excerpts):
        seen = observe(replace(runner, tolerance=EXACT), testcase)
        if seen is not None and not _is_fault_lost(finding, seen):
            small = _cut_down(runner, seen)
            needed = _places(small.testcase)
            together = needed if finding.place in needed else finding.together
            yield Located(diagnosis, replace(finding, together=together if len(together) > 1 else ()), small)
            return
    # An excerpt has no shardings, so a fault that needs them is cut down from the whole program.
    for located in _by_search(run) if run.testcase.graph.devices > 1 else ():
        if (
            located.diagnosis.cause is diagnosis.cause
            and located.culprit
            and located.culprit.place.name != MANUAL
        ):
            yield located
        elif located.seen is not None and not _is_fault_lost(finding, located.seen):
            yield Located(diagnosis, finding, located.seen)


def _is_fault_lost(finding: Finding, seen: Observation) -> bool:
    """Whether an unlawful result has turned into mere rounding."""
    is_rounding = seen.symptom.rounding is Rounding.WITHIN and seen.symptom.cause is not finding.cause
    return finding.rounding is Rounding.BEYOND and is_rounding


def _without_audit(run: FailingRun) -> Iterator[Located]:
    yield Located(run.undiagnosed("it could not be followed into the program"))
    if run.is_comparable and (diagnosis := Difference.of(run).blame_golden()):
        yield Located(diagnosis, golden_suspect=True)
    else:
        yield from _by_search(run)


def _by_search(run: FailingRun) -> Iterator[Located]:
    """Cut the whole program down, for a failure that no exposed op shows."""
    whole = observe_whole(run)
    if whole is None:
        return
    if whole.symptom.signature:
        yield Located(whole.diagnosis, seen=whole)
    small = _cut_down(run.runner, whole)
    # Where the search has unsharded the program, other ops stand for its collectives.
    collectives = {
        op.line: op for op in run.testcase.graph.walk() if op.line and definition(op).is_collective
    }
    named = (Place.of(collectives[x.line]) if x.line in collectives else x for x in _places(small.testcase))
    culprit, places = small.symptom.finding, tuple(dict.fromkeys(named))
    if places:
        culprit = culprit or Finding(places[-1], small.symptom.rounding)
        place = culprit.place if culprit.place in places else places[-1]
        culprit = replace(culprit, place=place, together=places if len(places) > 1 else ())
    yield Located(small.diagnosis, culprit, small)


def observe_whole(run: FailingRun) -> Observation | None:
    """Reproduces the whole program's failure, and sets the runner's tolerance to the one that shows it."""
    status = run.verdict.status
    repeat = REPEATS if status is Status.NONDETERMINISTIC else 2
    needs_truth = status in (Status.DIFFERS, Status.UNKNOWN)
    for testcase in dict.fromkeys([with_weights_as_arguments(run.testcase), run.testcase]):
        for tolerance in dict.fromkeys([run.runner.tolerance, EXACT]):
            if seen := observe(replace(run.runner, tolerance=tolerance), testcase, repeat, needs_truth):
                run.runner.tolerance = tolerance
                return seen
    return None


def _cut_down(runner: Runner, first: Observation) -> Observation:
    search = Search(runner, first)
    search.run(VALUE_PRESERVING_PASSES)
    return search.best


def _places(testcase: Testcase) -> tuple[Place, ...]:
    return tuple(map(Place.of, computing_ops(testcase.graph) or testcase.main.ops))
