"""Clears the plain run, which is the program as the user has it, once its ops are found lawful.

Exposing a value changes what a compiler fuses. So lawful ops prove only those outputs that an exposed run
shares with the plain run, and the others need more evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import fusion
from xladiff.auditing.exposing.hiding import alternating
from xladiff.auditing.findings import Finding, Place
from xladiff.auditing.lawful_runs import LawfulRuns
from xladiff.auditing.tracer import Tracer
from xladiff.base import Array, Evidence, Rounding, TensorType, Unsupported
from xladiff.ir import Op
from xladiff.model import Testcase
from xladiff.ops import FloatModel, estimate_work, format_of
from xladiff.oracle import CALIBRATION, Assessment, Cause, Envelope, is_narrow
from xladiff.sharding import unsharded

FEW_OPS = 64  # up to this many, more compiles and more exposed values cost little
_MOST_STEPS = 50_000  # for the envelope; a longer program is first compared with lawful runs alone
# In a narrow type the envelope is too wide to prove much, so above this cost lawful runs are tried first.
_MOST_WORK_FOR_A_WIDE_ENVELOPE = 5e7


@dataclass(frozen=True)
class Clearance:
    evidence: Evidence | None  # None if a finding says why the plain run is not cleared
    note: str = ""


class PlainRun:
    def __init__(self, tracer: Tracer, outputs: Sequence[Array], exposed: Sequence[Array]) -> None:
        self._tracer, self._outputs, self._exposed = tracer, outputs, exposed
        self._lawful = LawfulRuns(tracer, outputs)

    def clear(self, known: Rounding | None) -> Clearance:
        """`known` is the envelope's answer, if it has been asked."""
        tracer, lawful = self._tracer, self._lawful
        if list(map(TensorType.of, self._outputs)) != list(map(TensorType.of, self._exposed)):
            return self.blame(Rounding.BEYOND, "the outputs do not have the function's types")
        lawful.add(self._exposed)
        # In a narrow type, the outputs have as much noise as a fault would add.
        has_narrow_ops, assessment = any(map(is_narrow, tracer.ops)), None
        if lawful.doubtful and len(tracer.ops) > FEW_OPS and not has_narrow_ops:
            assessment = self._assess() if known is None else None
            if known is Rounding.WITHIN or (assessment is not None and assessment.is_sharply_within):
                return Clearance(Evidence.ENVELOPE, "the plain run is within rounding")
        for hidden in alternating(tracer.testcase.main):
            if not lawful.doubtful:
                break
            lawful.add_fused(hidden)
            if tracer.faults:
                return Clearance(None, "every op is right on its own, so the fault needs ops to be fused")
        if has_narrow_ops and estimate_work(tracer.testcase.graph) > _MOST_WORK_FOR_A_WIDE_ENVELOPE:
            lawful.clear_by_nearness(uses_reference=False)
            return self._clear_by_envelope(self._assess()) if lawful.doubtful else self._concluded()
        if lawful.doubtful or self._suspicious_ops():
            return self._clear_by_envelope(assessment or self._assess())
        return self._concluded()

    def _clear_by_envelope(self, assessment: Assessment) -> Clearance:
        if assessment.rounding is Rounding.BEYOND:
            return self._find_the_fused_ops()
        self._lawful.add_envelope(assessment)
        self._lawful.clear_by_nearness(uses_reference=True)
        if self._lawful.doubtful and assessment.is_cut_short:
            return self._clear_by_envelope(self._assess(max_steps=None))
        return self._concluded()

    def _concluded(self) -> Clearance:
        if self._lawful.doubtful:
            evidence = "the plain run gives other bits, and lies further from lawful runs than they lie apart"
            return self.blame(Rounding.UNKNOWN, evidence)
        if not self._lawful.is_proof:
            note = "each op is also right when fused, and the plain run lies among lawful runs"
            return Clearance(Evidence.LAWFUL_RUNS, note)
        note = "with fewer exposed it gives the same, and each op is right"
        return Clearance(Evidence.OP_BY_OP, note if self._lawful.hidden else "")

    def blame(self, rounding: Rounding, evidence: str, ops: Sequence[Op] = ()) -> Clearance:
        """Notes a finding against `ops`, or else against the op behind the first output in doubt."""
        tracer = self._tracer
        value = tracer.testcase.main.returns[min(self._lawful.doubtful, default=0)]
        producers = [op for op in tracer.ops if value in op.results]
        named = ops or producers or [op for op in tracer.ops if value in op.operands]
        place = Place.of(named[-1]) if named else Place("func.return")
        number = tracer.numbers[named[-1]] if named else len(tracer.ops)
        finding = Finding(place, rounding, Cause.UNKNOWN, evidence, np.inf, np.inf, number=number)
        tracer.found.note(replace(finding, together=tuple(map(Place.of, ops))))
        return Clearance(None)

    def _suspicious_ops(self) -> list[Finding]:
        """Ops with a large error, which pass only because the rounding of their feeders could do as much."""
        findings = self._tracer.found.findings.values()
        excused = (each for each in findings if each.cause is Cause.UNKNOWN and each.own_ratio)
        return [each for each in excused if each.error > _suspicious_error(self._tracer.ops[each.number])]

    def _assess(self, max_steps: int | None = _MOST_STEPS) -> Assessment:
        runner, testcase, suspicious = self._tracer.runner, self._tracer.testcase, self._suspicious_ops()
        asked = self._lawful.doubtful.union(*(self._tracer.reach[each.number] for each in suspicious))
        outputs = [array if at in asked else None for at, array in enumerate(self._outputs)]
        exposed = [array if at in asked else None for at, array in enumerate(self._exposed)]
        control = None if suspicious else exposed
        return runner.in_worker(_by_envelope, testcase, outputs, control, runner.model(testcase), max_steps)

    def _find_the_fused_ops(self) -> Clearance:
        tracer, note = self._tracer, "the plain run is beyond rounding"
        fused = fusion.least_to_hide(tracer, self._outputs, self._exposed) if self._lawful.doubtful else None
        if fused is not None:
            tracer.trace(set(fused))
        if tracer.faults:
            return Clearance(None, f"{note}, because of what happens when ops are fused")
        readers = {tracer.numbers[op] for op in tracer.ops if not set(fused or ()).isdisjoint(op.operands)}
        suspects = [each for each in self._suspicious_ops() if fused is None or each.number in readers]
        if suspects:
            worst = max(suspects, key=lambda each: each.own_ratio)
            evidence = "it is far past its own bound when it is fused, and the outputs are beyond rounding"
            tracer.found.note(
                replace(worst, rounding=Rounding.BEYOND, ratio=worst.own_ratio, evidence=evidence)
            )
        else:
            ops = [op for op in tracer.ops if not set(fused or ()).isdisjoint(op.results + op.operands)]
            self.blame(Rounding.BEYOND, f"{note}, though every op is right once its values are exposed", ops)
        return Clearance(None, note)


def _suspicious_error(op: Op) -> float:
    """It goes by the op's narrowest type, since an operand's rounding may have been skipped."""
    if not op.results[0].type.element.is_inexact:
        return 0
    elements = [value.type.element for value in op.operands + op.results if value.type.element.is_inexact]
    return CALIBRATION.suspicious_roundings * max(format_of(element.part).roundoff for element in elements)


def _by_envelope(
    testcase: Testcase,
    outputs: Sequence[Array | None],
    control: Sequence[Array | None] | None,
    model: FloatModel,
    max_steps: int | None,
) -> Assessment:
    """`control` is a lawful run. Where it misses the envelope about as far, the envelope proves nothing."""
    missed = set()
    try:
        envelope = Envelope(unsharded(testcase.graph), testcase.inputs, max_steps, tries_strictest=False)
        if control is not None:
            ratios = envelope.first_ratios(outputs, model)
            control = [array if ratio > 1 else None for array, ratio in zip(control, ratios, strict=True)]
            for at, ratio in enumerate(envelope.first_ratios(control, model)):
                if ratio > max(1, min(ratios[at] / 2, CALIBRATION.far_ratio)):
                    missed.add(at)
    except Unsupported as error:
        return Assessment.of_error(error)
    asked = [None if at in missed else array for at, array in enumerate(outputs)]
    found = envelope.judge(asked, model, with_proofs=True)
    if missed and found.rounding is Rounding.WITHIN:
        found = replace(found, rounding=Rounding.UNKNOWN)
    proofs = (
        replace(proof, ratio=np.inf) if at in missed else proof for at, proof in enumerate(found.proofs)
    )
    return replace(found, proofs=tuple(proofs))
