"""The smallest case that still fails the same way."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing.runner import OutOfTime, Runner
from xladiff.base.compare.tolerance import EXACT, ROUNDING, Tolerance
from xladiff.base.errors import BadInput, Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.editing import count_ops
from xladiff.model.backend import BackendSpec, Identity
from xladiff.model.case import Case
from xladiff.model.compile_options import CompileOptions
from xladiff.model.program import Source
from xladiff.model.testcase import Testcase
from xladiff.oracle import Rounding
from xladiff.oracle.causes import Cause, Diagnosis
from xladiff.triage.explain import Explanation, explain
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.localize import KEEPING_VALUES, diagnosis_of, locate, observe_whole
from xladiff.triage.shrinking import attributes, cuts, elements, loops, regions, shapes, shardings, values
from xladiff.triage.shrinking.search import Search
from xladiff.triage.symptoms import Observation, observe

_STRUCTURE = (
    shardings.cut_sections,
    shardings.simplify_shardings,
    cuts.drop_outputs,
    cuts.cut_ops,
    cuts.return_operands,
    regions.enter_regions,
    cuts.lift_constants,
    regions.freeze_carried,
    regions.bypass_ops,
    loops.simplify_bodies,
    attributes.plain_attributes,
    shapes.shrink_shapes,
    elements.plain_types,
)
_VALUES = (
    shardings.move_shardings_to_the_signature,
    elements.splat_inputs,
    values.simplify_inputs,
    values.simplify_constants,
)
_SHARE_FOR_SHRINKING = 0.85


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
    has_golden: bool  # a case that nothing can evaluate gets zeros in its place
    explanation: Explanation | None = None  # of the reduced case, once it is final
    compile_options: CompileOptions = ()

    @property
    def ops(self) -> int:
        return count_ops(self.testcase.graph)


def failure_of(failing_run: FailingRun) -> Observation:
    """Raises unless there is a failure that can be reduced."""
    verdict = failing_run.verdict
    if verdict.passed:
        raise BadInput(
            f"{verdict.case} is {verdict.status} on {verdict.backend}, so there is nothing to reduce"
        )
    if not verdict.status.backend_failed or verdict.is_fault_elsewhere:
        raise verdict.as_error()
    located = None
    with contextlib.suppress(OutOfTime):
        for located in locate(failing_run) if failing_run.outputs else ():  # noqa: B007
            pass
    if located is not None and located.golden_suspect:
        raise BadInput(
            f"{verdict.case} cannot be reduced on {verdict.backend}: {located.diagnosis.evidence[0]}"
        )
    if (
        located is not None
        and located.seen is not None
        and (located.seen.symptom.has_nan or not _has_stray_nan(failing_run))
    ):
        failing_run.runner.tolerance = _tolerance_for(failing_run.runner, located.seen)
        return located.seen
    whole = observe_whole(replace(failing_run, runner=replace(failing_run.runner, deadline=math.inf)))
    is_fault = located is not None and located.diagnosis.cause is Cause.MISCOMPILE
    if whole is None or (is_fault and whole.symptom.rounding is Rounding.WITHIN):
        why = (
            "it could not be followed into the program"
            if whole is None
            else "rounding hides the fault in the outputs"
        )
        raise Unsupported(
            f"{verdict.case} cannot be reduced on {verdict.backend}: {why}", "xladiff audit may name its op"
        )
    failing_run.runner.tolerance = _tolerance_for(failing_run.runner, whole)
    return whole


def _has_stray_nan(run: FailingRun) -> bool:
    pairs = zip(run.outputs, run.prepared.expected or (), strict=False)
    return any(x.shape == y.shape and ((x != x) & (y == y)).any() for x, y in pairs)


def _tolerance_for(runner: Runner, seen: Observation) -> Tolerance:
    """The user's, unless it lets the small case pass. A fault in floats is judged up to rounding."""
    is_float_fault = seen.symptom.rounding is Rounding.BEYOND and any(
        x.dtype.kind not in "biu" for x in seen.actual
    )
    wanted = [runner.tolerance | Tolerance(allow=(ROUNDING,))] * is_float_fault + [runner.tolerance]
    unhurried = (replace(runner, tolerance=each, deadline=math.inf) for each in wanted if each != EXACT)
    return next(
        (each.tolerance for each in unhurried if observe(each, seen.testcase, needs_truth=False)), EXACT
    )


def reduce(runner: Runner, first: Observation, keep: Callable[[Reduction], None] | None = None) -> Reduction:
    """`keep` gets each smaller case as it is found. The runner's deadline ends the search, not the result."""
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
    search.settle(KEEPING_VALUES)
    # With no reference to see a loop end, an edit could turn a hang into a loop that rightly never ends.
    if search.best.symptom.cause is Cause.HANG and search.best.truth is None:
        return
    search.settle(_STRUCTURE)
    search.settle(_VALUES)


def _reduction(runner: Runner, seen: Observation) -> Reduction:
    testcase = seen.testcase
    unknown = (np.zeros(value.type.shape, value.type.element.dtype) for value in testcase.main.returns)
    return Reduction(
        runner.backend,
        runner.session.identity(runner.backend),
        testcase,
        runner.session.reader(runner.backend).as_text(runner.load(testcase)),
        seen.truth.outputs if seen.truth else tuple(unknown),
        seen.actual,
        runner.tolerance,
        seen.symptom.signature,
        diagnosis_of(seen),
        has_golden=seen.truth is not None,
        compile_options=runner.compile_options,
    )


def _explained(runner: Runner, reduction: Reduction, seconds: float) -> Reduction:
    """Explain the module as it is written, so that lines and workaround are true of that file."""
    if seconds <= 0 or reduction.diagnosis.cause is Cause.HANG:
        return reduction
    source = Source("model.mlir", reduction.module.encode(), compile_options=runner.compile_options)
    case = Case(
        "model.mlir", source, reduction.testcase.inputs, reduction.expected, tolerance=reduction.tolerance
    )
    explanation = explain(runner.session, case, runner.backend, seconds=seconds)
    proved = explanation.diagnosis if explanation.culprit is not None else None
    # A program that corrupts memory may crash in one run and give wrong bits in the next.
    if proved is None or reduction.signature or proved.cause is Cause.UNKNOWN:
        proved = reduction.diagnosis
    return replace(reduction, diagnosis=proved, explanation=replace(explanation, diagnosis=proved))
