"""The smallest case that still fails the same way."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xladiff.compare.tolerance import Tolerance
from xladiff.errors import BadInput, Unsupported
from xladiff.graph.editing import count_ops
from xladiff.graph.testcase import Testcase
from xladiff.model.backend import BackendSpec, Identity
from xladiff.model.case import Case
from xladiff.model.compile_options import CompileOptions
from xladiff.model.program import Source
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.explain import Explanation, FailingRun, explain
from xladiff.triage.localize import locate
from xladiff.triage.runner import OutOfTime, Runner
from xladiff.triage.shrinking import attributes, cuts, elements, loops, regions, shapes, values
from xladiff.triage.shrinking.search import Search
from xladiff.triage.symptoms import Observation
from xladiff.values.types import Array

_STRUCTURE = (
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
_VALUES = (elements.splat_inputs, values.simplify_inputs, values.simplify_constants)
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

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(op.kind for op in self.testcase.main.ops if op.literal is None)


def failure_of(failing_run: FailingRun) -> Observation:
    """Raises unless there is a failure that can be reduced."""
    verdict = failing_run.verdict
    if verdict.passed:
        raise BadInput(
            f"{verdict.case} is {verdict.status} on {verdict.backend}, so there is nothing to reduce"
        )
    if not verdict.status.backend_failed or verdict.blameless:
        raise verdict.as_error()
    first = failing_run.observe()
    if isinstance(first, Observation):
        return first
    assert first.diagnosis is not None
    kind = BadInput if first.golden_suspect else Unsupported
    raise kind(
        f"{verdict.case} cannot be reduced on {verdict.backend}: {'; '.join(first.diagnosis.evidence)}"
    )


def reduce(runner: Runner, first: Observation, keep: Callable[[Reduction], None] | None = None) -> Reduction:
    """`keep` gets each smaller case as it is found. The runner's deadline ends the search, not the result."""
    deadline, best, diagnosis = runner.deadline, first, None

    def improved(seen: Observation) -> None:
        nonlocal best
        best = seen
        if keep is not None:
            keep(_reduction(runner, seen, diagnosis))

    if deadline < math.inf:
        runner.deadline -= (1 - _SHARE_FOR_SHRINKING) * max(0, deadline - time.monotonic())
    improved(first)
    with contextlib.suppress(OutOfTime):
        located = locate(runner, first, improved)
        diagnosis = located.diagnosis
        improved(located.clearest)
        _shrink(Search(runner, best, improved))
    return _explained(runner, _reduction(runner, best, diagnosis), deadline - time.monotonic())


def _shrink(search: Search) -> None:
    # With no oracle to see a loop end, an edit could turn a hang into a loop that rightly never ends.
    if search.best.symptom.cause is Cause.HANG and search.best.truth is None:
        return
    search.settle(_STRUCTURE)
    search.settle(_VALUES)


def _reduction(runner: Runner, seen: Observation, diagnosis: Diagnosis | None) -> Reduction:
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
        diagnosis
        or seen.symptom.proof
        or Diagnosis(Cause.UNKNOWN, ("the search was stopped before any proof",)),
        has_golden=seen.truth is not None,
    )


def _explained(runner: Runner, reduction: Reduction, seconds: float) -> Reduction:
    """Explain the module as it is written, so that lines and workaround are true of that file."""
    if seconds <= 0 or reduction.diagnosis.cause is Cause.HANG:
        return reduction
    source = Source("model.mlir", reduction.module.encode())
    case = Case(
        "model.mlir", source, reduction.testcase.inputs, reduction.expected, tolerance=reduction.tolerance
    )
    explanation = explain(runner.session, case, runner.backend, seconds=seconds)
    proved = explanation.diagnosis if explanation.culprit is not None else None
    # A program that corrupts memory may crash in one run and give wrong bits in the next.
    if proved is None or reduction.signature or proved.cause is Cause.UNKNOWN:
        proved = reduction.diagnosis
    return replace(reduction, diagnosis=proved, explanation=replace(explanation, diagnosis=proved))
