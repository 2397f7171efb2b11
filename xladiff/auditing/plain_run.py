"""From lawful ops to the program as the user has it.

Exposing a value changes what a compiler fuses. So lawful ops prove only those outputs that an exposed run
shares with the plain run, and the others need more evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import fusion
from xladiff.auditing.findings import Finding, Place
from xladiff.auditing.hiding import alternating
from xladiff.auditing.tracer import Tracer
from xladiff.base.compare.evidence import Evidence
from xladiff.base.compare.outputs import identical, mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN_OR_ZERO, Rounding
from xladiff.base.errors import Unsupported, XladiffError
from xladiff.base.values.types import Array, TensorType, bits_of, element_of
from xladiff.ir.graph import Op, Value
from xladiff.model.testcase import Testcase
from xladiff.ops.cost import estimate_work
from xladiff.oracle import Assessment, Envelope, FloatModel, TooLong
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.causes import Cause
from xladiff.oracle.envelope.noisy_runs import independent_run
from xladiff.oracle.lawful_runs import is_among, sampled
from xladiff.oracle.op_context import is_narrow
from xladiff.sharding.unsharding import unsharded

FEW_OPS = 64  # for so few, more compiles and more exposed values cost little
_MOST_STEPS = 50_000  # of the envelope. A longer program is first compared with lawful runs alone
# In a narrow type the envelope says less than lawful runs do, so they come first where it takes long.
_MOST_WORK_FOR_A_BLUNT_ENVELOPE = 5e7
_NUDGED_RUNS, _INDEPENDENT_RUNS = 6, 4


@dataclass(frozen=True)
class Clearance:
    evidence: Evidence | None  # None if a finding says why the plain run is not cleared
    note: str = ""


class PlainRun:
    def __init__(self, tracer: Tracer, outputs: Sequence[Array], exposed: Sequence[Array]) -> None:
        self._tracer, self._outputs, self._exposed = tracer, outputs, exposed
        self._runs: list[Sequence[Array]] = []  # that are known to be lawful
        self._doubtful = set(range(len(outputs)))
        self._hidden: set[Value] = set()  # in the last of them
        self._nudges = 0
        self._is_estimated = False  # whether an output is cleared by nearness, and not by its bits

    def clear(self, known: Rounding | None) -> Clearance:
        """`known` is the envelope's answer, if it has been asked."""
        tracer = self._tracer
        if list(map(TensorType.of, self._outputs)) != list(map(TensorType.of, self._exposed)):
            return self.blame(Rounding.BEYOND, "the outputs do not have the function's types")
        self._add(self._exposed)
        if not self._doubtful and not self._unproved():
            return Clearance(Evidence.OP_BY_OP)
        # In a narrow type, the outputs have as much noise as a fault would add.
        has_narrow_ops = any(map(is_narrow, tracer.ops))
        may_suffice = len(tracer.ops) > FEW_OPS and not has_narrow_ops
        assessment = self._assess() if may_suffice and known is None else None
        if may_suffice and self._doubtful and (known is Rounding.WITHIN or _is_sharp(assessment)):
            return Clearance(Evidence.ENVELOPE, "the plain run is within rounding")
        for hidden in alternating(tracer.testcase.main):
            if not self._doubtful:
                break
            self._hidden = hidden
            self._add(self._trace(judging=True))
            if tracer.faults:
                return Clearance(None, "every op is right on its own, so the fault needs ops to be fused")
        if not self._doubtful and not self._unproved():
            return self._cleared()
        if has_narrow_ops and estimate_work(tracer.testcase.graph) > _MOST_WORK_FOR_A_BLUNT_ENVELOPE:
            self._compare_with_lawful_runs(None, _NUDGED_RUNS)
            if not self._doubtful:
                return self._cleared()
        assessment = assessment or self._assess()
        if assessment.rounding is Rounding.BEYOND:
            return self._find_the_fused_ops()
        self._compare_with_lawful_runs(assessment)
        if self._doubtful and assessment.is_cut_short:
            if (assessment := self._assess(None)).rounding is Rounding.BEYOND:
                return self._find_the_fused_ops()
            self._compare_with_lawful_runs(assessment, more_runs=0)
        if self._doubtful:
            evidence = "the plain run gives other bits, and lies further from lawful runs than they lie apart"
            return self.blame(Rounding.UNKNOWN, evidence)
        return self._cleared()

    def _cleared(self) -> Clearance:
        if self._is_estimated:
            return Clearance(
                Evidence.LAWFUL_RUNS, "each op is also right when fused, and it lies among lawful runs"
            )
        return Clearance(
            Evidence.OP_BY_OP,
            "with fewer exposed it gives the same, and each op is right" * bool(self._hidden),
        )

    def blame(self, rounding: Rounding, evidence: str, ops: Sequence[Op] = ()) -> Clearance:
        """Those ops, or else the op that makes, or reads, the first output in doubt."""
        tracer = self._tracer
        value = tracer.testcase.main.returns[min(self._doubtful, default=0)]
        makers = [op for op in tracer.ops if value in op.results]
        named = ops or makers or [op for op in tracer.ops if value in op.operands]
        place = Place.of(named[-1]) if named else Place("func.return")
        number = tracer.numbers[named[-1]] if named else len(tracer.ops)
        finding = Finding(place, rounding, Cause.UNKNOWN, evidence, np.inf, np.inf, number=number)
        tracer.found.note(replace(finding, together=tuple(map(Place.of, ops))))
        return Clearance(None)

    def _add(self, run: Sequence[Array]) -> None:
        self._runs.append(run)
        self._doubtful -= {at for at in self._doubtful if _have_the_same_values(self._outputs[at], run[at])}

    def _trace(self, judging: bool, inputs: Sequence[Array] | None = None) -> Sequence[Array]:
        run = self._tracer.trace(self._hidden, judging, inputs)
        if run is None:
            raise XladiffError("the program did not run with fewer values exposed")
        return run

    def _unproved(self) -> list[Finding]:
        """Ops far past their own bounds that pass only as their feeders' rounding could explain as much."""
        return [
            each
            for each in self._tracer.found.findings.values()
            if each.cause is Cause.UNKNOWN and each.own_ratio > CALIBRATION.far_ratio
        ]

    def _assess(self, max_steps: int | None = _MOST_STEPS) -> Assessment:
        runner, testcase, unproved = self._tracer.runner, self._tracer.testcase, self._unproved()
        asked = self._doubtful.union(*(self._tracer.reach[each.number] for each in unproved))
        outputs = [array if at in asked else None for at, array in enumerate(self._outputs)]
        control = (
            None if unproved else [self._exposed[at] if at in asked else None for at in range(len(outputs))]
        )
        return runner.in_worker(_weigh, testcase, outputs, control, runner.model(testcase), max_steps)

    def _find_the_fused_ops(self) -> Clearance:
        tracer, note = self._tracer, "the plain run is beyond rounding"
        fused = fusion.least_to_hide(tracer, self._outputs, self._exposed) if self._doubtful else None
        if fused is not None:
            tracer.trace(set(fused))
        if tracer.faults:
            return Clearance(None, f"{note}, because of what happens when ops are fused")
        readers = {tracer.numbers[op] for op in tracer.ops if not set(fused or ()).isdisjoint(op.operands)}
        suspects = [each for each in self._unproved() if fused is None or each.number in readers]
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

    def _compare_with_lawful_runs(
        self, assessment: Assessment | None, more_runs: int = _NUDGED_RUNS + _INDEPENDENT_RUNS
    ) -> None:
        """More runs are made only while an output lies outside those that there are."""
        tracer, testcase = self._tracer, self._tracer.testcase
        self._is_estimated |= bool(self._doubtful)
        samples = {}
        for at in list(self._doubtful) if assessment and assessment.standings else ():
            assert assessment is not None
            standing = assessment.standings[at]
            if not assessment.unknown[at].any() and standing.ratio <= 1:
                self._doubtful.discard(at)
            elif standing.ratio <= 1:
                samples[at] = standing.samples

        def is_cleared(at: int) -> bool:
            found, runs = self._outputs[at], [run[at] for run in self._runs]
            # Samples will do where the envelope has looked at every element.
            return is_among(found, runs) or (
                at in samples and is_among(sampled(found), [*map(sampled, runs), *samples[at]])
            )

        self._doubtful = {at for at in self._doubtful if not is_cleared(at)}
        for seed in range(more_runs):
            if not self._doubtful:
                break
            if seed >= _NUDGED_RUNS:
                try:
                    self._add(tracer.runner.in_worker(_run, testcase, tracer.runner.model(testcase), seed))
                except Unsupported:
                    break
            elif seed >= self._nudges and not identical(
                inputs := _nudged(testcase.inputs, seed), testcase.inputs
            ):
                self._nudges = seed + 1
                self._add(self._trace(judging=False, inputs=inputs))
            self._doubtful = {at for at in self._doubtful if not is_cleared(at)}


def _have_the_same_values(one: Array, other: Array) -> bool:
    return identical([one], [other]) or not mismatch_mask(one, other, ANY_NAN_OR_ZERO).any()


def _is_sharp(assessment: Assessment | None) -> bool:
    return (
        assessment is not None
        and assessment.rounding is Rounding.WITHIN
        and all(each.is_sharp for each in assessment.standings)
    )


def _weigh(
    testcase: Testcase,
    outputs: Sequence[Array | None],
    control: Sequence[Array | None] | None,
    model: FloatModel,
    max_steps: int | None,
) -> Assessment:
    """An envelope says nothing against an output if `control`, a lawful run, lies about as far outside it."""
    missed = set()
    try:
        envelope = Envelope(unsharded(testcase.graph), testcase.inputs, max_steps, tries_strictest=False)
        if control is not None:
            own = envelope.first_ratios(outputs, model)
            lawful = envelope.first_ratios(
                [x if own[at] > 1 else None for at, x in enumerate(control)], model
            )
            missed = {
                at for at, x in enumerate(lawful) if x > max(1, min(own[at] / 2, CALIBRATION.far_ratio))
            }
    except Unsupported as error:
        return Assessment(Rounding.UNKNOWN, reason=error.message, is_cut_short=isinstance(error, TooLong))
    found = envelope.weigh([None if at in missed else array for at, array in enumerate(outputs)], model)
    standings = (replace(x, ratio=np.inf) if at in missed else x for at, x in enumerate(found.standings))
    is_incomplete = missed and found.rounding is Rounding.WITHIN
    return replace(
        found, rounding=Rounding.UNKNOWN if is_incomplete else found.rounding, standings=tuple(standings)
    )


def _run(testcase: Testcase, model: FloatModel, seed: int) -> list[Array]:
    return independent_run(unsharded(testcase.graph), testcase.inputs, model, seed)


def _nudged(inputs: Sequence[Array], seed: int) -> list[Array]:
    """With the last bit of a quarter of the floats flipped. Whole numbers stay, since they may be counts."""
    rng, nudged = np.random.default_rng(seed), []
    for array in inputs:
        if (element := element_of(array.dtype)).kind == "float" and element.bits >= 16:
            is_chosen = rng.integers(0, 4 if array.size > 16 else 2, array.shape, np.uint8) == 0
            array = np.asarray(
                bits_of(array) ^ (is_chosen & np.isfinite(array) & (array != np.floor(array)))
            ).view(array.dtype)
        nudged.append(array)
    return nudged
