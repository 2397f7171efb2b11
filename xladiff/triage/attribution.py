"""Which of the ops that round differently account for the difference that the user sees, if any do."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.auditing.findings import Finding
from xladiff.base.compare.outputs import compare_output, identical, mismatch_mask
from xladiff.base.compare.tolerance import EXACT
from xladiff.base.errors import Unsupported, XladiffError, counted
from xladiff.base.values.types import Array
from xladiff.checking.rounding.golden_origin import MOST_OPS_FOR_EAGER
from xladiff.model.backend import BackendSpec
from xladiff.model.testcase import Testcase
from xladiff.oracle import Rounding
from xladiff.oracle.causes import Cause, Diagnosis
from xladiff.oracle.distances import overall_distance
from xladiff.triage.diagnose import REMAINDER, symptom_of, whole_proof
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.stability.findings import LossKind, Stability
from xladiff.triage.symptoms import Observation

_FAR_NEARER = 1 << 16  # times, in ULP


@dataclass(frozen=True)
class Difference:
    """The outputs that fail, by their index: as the backend gives them, as expected, and by the spec."""

    run: FailingRun
    actual: dict[int, Array]
    golden: dict[int, Array]
    right: dict[int, Array]  # empty if the reference cannot evaluate the program
    proof: Diagnosis | None

    @staticmethod
    def of(run: FailingRun) -> "Difference":
        assert run.prepared.expected is not None
        actual = {each.index: run.outputs[each.index] for each in run.verdict.outputs if not each.passed}
        golden = {at: _in_type_of(run.prepared.expected[at], array) for at, array in actual.items()}
        with contextlib.suppress(Unsupported):
            proof, right = run.runner.in_worker(whole_proof, run.testcase, actual, golden)
            return Difference(run, actual, golden, dict(zip(actual, right, strict=True)), proof)
        return Difference(run, actual, golden, {}, None)

    def of_instability(self, stability: Stability) -> Diagnosis | None:
        """A diagnosis, if the program loses the digits in which the two sides differ.

        Where the golden is what the spec's evaluation gives, the backend's departure from that says more.
        """
        if not stability.unstable or self._is_golden_right:
            return None
        worst, other = stability.unstable[0], str(self.run.reference or "the golden")
        evidence = f"the program loses its digits to {worst.kind} in {worst.op.place.name}"
        if all(stability.is_true_value(at, golden) for at, golden in self.golden.items()):
            return Diagnosis(Cause.INSTABILITY, (evidence, f"{other} is the true value"))
        # An overflow ends alike however the bits before it fall, so it excuses no other wrong value.
        is_by_rounding = worst.kind not in (LossKind.OVERFLOW, LossKind.UNDERFLOW)
        is_covered = is_by_rounding and self.golden.keys() <= stability.output_digits.keys()
        if not is_covered or self.run.verdict.rounding is Rounding.BEYOND:
            return None
        return Diagnosis(
            Cause.INSTABILITY, (evidence, "so a last bit that falls otherwise changes the result")
        )

    def of_the_golden(self) -> Diagnosis | None:
        """A diagnosis, if it is the golden that strays from the spec."""
        run, other = self.run, str(self.run.reference or "the golden")
        if not self.right or self._is_golden_right:
            return None
        agrees = not any(
            (mismatch_mask(x, self.right[at]) & mismatch_mask(x, self.golden[at])).any()
            for at, x in self.actual.items()
        )
        if not agrees and not self._is_golden_farther:
            return None
        how = "agrees with" if agrees else "is far nearer to"
        evidence = f"evaluation by the spec {how} {run.runner.backend}, so it is {other} that deviates"
        outputs = [self.golden.get(at, array) for at, array in enumerate(run.outputs)]
        if agrees and all(x.dtype == y.dtype for x, y in zip(outputs, run.outputs, strict=True)):
            symptom = run.runner.in_worker(
                symptom_of, run.testcase, outputs, run.runner.model(run.testcase), EXACT
            )
            if symptom is not None and symptom.rounding is Rounding.WITHIN:
                found = symptom.proof or (symptom.finding and symptom.finding.diagnosis)
                if found and (symptom.proof or run.verdict.rounding is Rounding.WITHIN):
                    return replace(found, evidence=(evidence, *found.evidence))
        return Diagnosis(Cause.UNKNOWN, (evidence,))

    def suspects(self, departures: Sequence[Finding], are_all: bool) -> list[Finding]:
        """Those that are large enough, in their order. `are_all` if the plain run has no others."""
        is_only_cause = are_all and len({each.cause for each in departures}) == 1
        is_rounding = self.run.verdict.rounding is Rounding.WITHIN
        gap = self._gap(self.actual, self.golden)

        def accounts(finding: Finding) -> bool:
            if self.proof is not None:
                return finding.cause is self.proof.cause
            if finding.cause is Cause.UNKNOWN or finding.rounding is Rounding.BEYOND:
                return finding.cause is not Cause.UNKNOWN
            is_large = (0, finding.error) >= (gap[0], REMAINDER * gap[1]) or finding.error == np.inf
            return is_rounding or (self._is_golden_right and (is_only_cause or is_large))

        return [
            each
            for each in departures
            if accounts(each) and (each.excerpt or each.rounding is Rounding.BEYOND)
        ]

    def is_accounted_for_by(self, diagnosis: Diagnosis, small: Observation | None) -> bool:
        """For what is left of the whole program, after a search that kept its symptom."""
        if self.proof is not None or diagnosis.is_past_its_limit or diagnosis.cause is Cause.MISCOMPILE:
            return self.proof is None or diagnosis.cause is self.proof.cause
        is_plausible = self._is_golden_right or self.run.verdict.rounding is Rounding.WITHIN
        return is_plausible and small is not None and self.shows_in(small.testcase)

    def shows_in(self, part: Testcase) -> bool:
        """An op that gives the same bits on both sides explains nothing, however it rounds."""
        if self._twin is None:
            return True
        ours, theirs = (self.run.runner.outputs(part, backend) for backend in (None, self._twin))
        return ours is None or theirs is None or not identical(ours, theirs)

    def diagnosis(self, finding: Finding, departures: Sequence[Finding]) -> Diagnosis:
        found = replace(finding.diagnosis, evidence=self.proof.evidence) if self.proof else finding.diagnosis
        counts = Counter(each.cause for each in departures).most_common()
        listed = ", ".join(f"{cause} in {counted(count, 'op')}" for cause, count in counts)
        more = (f"of all that is not correctly rounded ({listed}), this counts most",) * (len(counts) > 1)
        return replace(found, evidence=(*found.evidence, *more))

    @cached_property
    def _is_golden_right(self) -> bool:
        tolerance = self.run.prepared.tolerance
        return bool(self.right) and all(
            compare_output(x, self.golden[at], tolerance(at)).passed for at, x in self.right.items()
        )

    @property
    def _is_golden_farther(self) -> bool:
        verdict = self.run.verdict
        if verdict.rounding_detail and verdict.rounding_detail.far in ("other", "both"):
            return self._gap(self.golden, self.right) > self._gap(self.actual, self.right)
        # An overflow in the program's own formula leaves the envelope without an answer.
        ours, theirs = (
            [compare_output(x, side[at]).max_ulp for at, x in self.right.items()]
            for side in (self.actual, self.golden)
        )
        if verdict.rounding is not Rounding.UNKNOWN or None in ours:
            return False
        return max(filter(None, theirs), default=0) > _FAR_NEARER * max(filter(None, ours), default=1)

    @cached_property
    def _twin(self) -> BackendSpec | None:
        """A backend that stands for the golden's side. A golden often comes from jax without jit."""
        run, eager = self.run, self.run.runner.backend.as_eager()
        if self._is_golden_right or run.reference is not None:
            return None if self._is_golden_right else run.reference
        if (
            self.right
            and not run.runner.backend.eager
            and sum(run.prepared.program.ops.values()) <= MOST_OPS_FOR_EAGER
        ):
            with contextlib.suppress(XladiffError):
                outputs = run.runner.run_program(run.prepared.program, run.prepared.inputs, eager).outputs
                if self._unequal(dict(enumerate(outputs))) < self._unequal(self.right):
                    return eager
        return None

    def _unequal(self, outputs: dict[int, Array]) -> int:
        return sum(int(mismatch_mask(outputs[at], golden).sum()) for at, golden in self.golden.items())

    @staticmethod
    def _gap(one: dict[int, Array], other: dict[int, Array]) -> tuple[int, float]:
        return overall_distance(list(one.values()), list(other.values()))


def _in_type_of(golden: Array, actual: Array) -> Array:
    with np.errstate(all="ignore"):
        cast = golden.astype(actual.dtype) if golden.dtype.kind != "c" else golden
    return cast if compare_output(cast, golden).passed else golden
