"""The smallest case that still fails the same way."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import OutOfTime, Runner
from xladiff.base import EXACT, ROUNDING, Array, BadInput, Rounding, Tolerance, Unsupported
from xladiff.ir import count_ops
from xladiff.model import BackendSpec, Case, CompileOptions, Identity, Source, Testcase
from xladiff.oracle import Cause, Diagnosis
from xladiff.triage.explanation import Explanation, explain_case
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.localize import VALUE_PRESERVING_PASSES, Located, locate, observe_whole
from xladiff.triage.observations import Observation, observe
from xladiff.triage.shrinking import attributes, cuts, regions, shapes, shardings, values
from xladiff.triage.shrinking.search import Search

_STRUCTURE_PASSES = (
    shardings.cut_sections,
    shardings.simplify_shardings,
    cuts.drop_outputs,
    cuts.cut_ops,
    cuts.return_operands,
    regions.enter_regions,
    cuts.lift_constants,
    regions.freeze_carried,
    regions.bypass_ops,
    regions.simplify_bodies,
    attributes.plain_attributes,
    shapes.shrink_shapes,
    values.plain_types,
)
_VALUE_PASSES = (
    shardings.move_shardings_to_the_signature,
    values.splat_inputs,
    values.simplify_inputs,
    values.simplify_constants,
)
_SHARE_FOR_SHRINKING = 0.85  # of the time; the rest is for explaining the result


@dataclass(frozen=True)
class Reduction:
    """All that a case folder and a bug report need."""

    backend: BackendSpec
    identity: Identity
    testcase: Testcase
    module: str
    expected: tuple[Array, ...]
    actual: tuple[Array, ...]
    tolerance: Tolerance
    signature: str
    diagnosis: Diagnosis
    has_golden: bool  # if the reference cannot evaluate the case, `expected` holds zeros
    explanation: Explanation | None = None  # of the reduced case, once it is final
    compile_options: CompileOptions = ()

    @property
    def ops(self) -> int:
        return count_ops(self.testcase.graph)


def failure_of(run: FailingRun) -> Observation:
    """The testcase from which the search starts. This also sets the tolerance of the run's runner."""
    verdict = run.verdict
    if verdict.passed:
        raise BadInput(
            f"{verdict.case} is {verdict.status} on {verdict.backend}, so there is nothing to reduce"
        )
    if not verdict.status.backend_failed or verdict.is_fault_elsewhere:
        raise verdict.as_error()
    refusal = f"{verdict.case} cannot be reduced on {verdict.backend}"
    located = _best_location(run) if run.outputs else None
    if located is not None and located.golden_suspect:
        raise BadInput(f"{refusal}: {located.diagnosis.evidence[0]}")
    seen = located.seen if located else None
    # A wrong NaN is what the user saw, so a small testcase that lacks it will not do.
    if seen is None or (_has_wrong_nan(run) and not seen.symptom.has_nan):
        seen = observe_whole(replace(run, runner=replace(run.runner, deadline=math.inf)))
        hint = "xladiff audit may name its op"
        if seen is None:
            raise Unsupported(f"{refusal}: it could not be followed into the program", hint)
        is_miscompile = located is not None and located.diagnosis.cause is Cause.MISCOMPILE
        if is_miscompile and seen.symptom.rounding is Rounding.WITHIN:
            raise Unsupported(f"{refusal}: rounding hides the fault in the outputs", hint)
    run.runner.tolerance = _tolerance_for(run.runner, seen)
    return seen


def _best_location(run: FailingRun) -> Located | None:
    best = None
    with contextlib.suppress(OutOfTime):
        for located in locate(run):
            best = located
    return best


def _has_wrong_nan(run: FailingRun) -> bool:
    pairs = zip(run.outputs, run.prepared.expected or (), strict=False)
    return any(x.shape == y.shape and ((x != x) & (y == y)).any() for x, y in pairs)


def _tolerance_for(runner: Runner, seen: Observation) -> Tolerance:
    """The loosest tolerance at which the testcase still fails: with rounding, the user's own, or none."""
    tolerances = [runner.tolerance]
    if seen.symptom.rounding is Rounding.BEYOND and any(x.dtype.kind not in "biu" for x in seen.actual):
        tolerances.insert(0, runner.tolerance | Tolerance(allow=(ROUNDING,)))
    for tolerance in tolerances:
        unhurried = replace(runner, tolerance=tolerance, deadline=math.inf)
        if tolerance != EXACT and observe(unhurried, seen.testcase, needs_truth=False):
            return tolerance
    return EXACT


def reduce_failure(
    runner: Runner, first: Observation, keep: Callable[[Reduction], None] | None = None
) -> Reduction:
    """Shrink and explain a failure until the runner's deadline. `keep` gets each smaller case."""
    deadline, best = runner.deadline, first

    def improved(seen: Observation) -> None:
        nonlocal best
        best = seen
        if keep is not None:
            keep(_reduction(runner, seen))

    if deadline < math.inf:
        runner.deadline -= (1 - _SHARE_FOR_SHRINKING) * max(0, deadline - time.monotonic())
    improved(first)
    with contextlib.suppress(OutOfTime):
        _shrink(Search(runner, first, improved))
    return _explained(runner, _reduction(runner, best), deadline - time.monotonic())


def _shrink(search: Search) -> None:
    search.run(VALUE_PRESERVING_PASSES)
    # Without the reference to confirm that a loop ends, an edit could turn a hang into a truly endless loop.
    if search.best.symptom.cause is Cause.HANG and search.best.truth is None:
        return
    search.run(_STRUCTURE_PASSES)
    search.run(_VALUE_PASSES)


def _reduction(runner: Runner, seen: Observation) -> Reduction:
    testcase = seen.testcase
    zeros = (np.zeros(value.type.shape, value.type.element.dtype) for value in testcase.main.returns)
    return Reduction(
        runner.backend,
        runner.session.identity(runner.backend),
        testcase,
        runner.session.reader(runner.backend).as_text(runner.load(testcase)),
        seen.truth.outputs if seen.truth else tuple(zeros),
        seen.actual,
        runner.tolerance,
        seen.symptom.signature,
        seen.diagnosis,
        has_golden=seen.truth is not None,
        compile_options=runner.compile_options,
    )


def _explained(runner: Runner, reduction: Reduction, seconds: float) -> Reduction:
    """Explain the module as it is written, so that lines and workaround are true of that file."""
    if seconds <= 0 or reduction.diagnosis.cause is Cause.HANG:
        return reduction
    source = Source("model.mlir", reduction.module.encode(), compile_options=runner.compile_options)
    inputs = reduction.testcase.inputs
    case = Case("model.mlir", source, inputs, reduction.expected, tolerance=reduction.tolerance)
    explanation = explain_case(runner.session, case, runner.backend, seconds=seconds)
    proved = explanation.diagnosis if explanation.culprit is not None else None
    # A program that corrupts memory may crash in one run and give wrong bits in the next.
    if proved is None or reduction.signature or proved.cause is Cause.UNKNOWN:
        proved = reduction.diagnosis
    return replace(reduction, diagnosis=proved, explanation=replace(explanation, diagnosis=proved))
