"""Which of an audit's findings account for the difference that the user sees, if any do.

The oracle has already proved each finding's cause. An op may round lawfully and still have no part in the
outputs that fail, and the golden may be the side that is wrong.
"""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.auditing import Finding
from xladiff.base import (
    EXACT,
    Array,
    Rounding,
    Unsupported,
    XladiffError,
    compare_output,
    counted,
    identical,
    mismatch_mask,
)
from xladiff.checking import MOST_OPS_FOR_EAGER
from xladiff.model import BackendSpec, Testcase
from xladiff.ops import collective_names
from xladiff.oracle import (
    NEGLIGIBLE_SHARE,
    Cause,
    Diagnosis,
    Outputs,
    ProgramCause,
    evaluate,
    is_much_nearer,
    outputs_distance,
    program_cause,
)
from xladiff.sharding import unsharded
from xladiff.triage.failing_run import FailingRun
from xladiff.triage.observations import Observation
from xladiff.triage.stability.findings import LossKind, Stability
from xladiff.triage.symptoms import symptom_of

_FAR_NEARER = 1 << 16  # a ratio of distances in ULP


@dataclass(frozen=True)
class Difference:
    """The outputs that fail: as the backend gives them, as the golden has them, and by the spec."""

    run: FailingRun
    actual: Outputs
    golden: Outputs
    right: Outputs  # empty if the reference cannot evaluate the program
    cause: ProgramCause  # of the backend's outputs, if the golden is near the spec's

    @staticmethod
    def of(run: FailingRun) -> "Difference":
        assert run.prepared.expected is not None
        actual = {each.index: run.outputs[each.index] for each in run.verdict.outputs if not each.passed}
        golden = {at: _in_type_of(run.prepared.expected[at], array) for at, array in actual.items()}
        try:
            return Difference(
                run, actual, golden, *run.runner.in_worker(_by_spec, run.testcase, actual, golden)
            )
        except Unsupported:
            return Difference(run, actual, golden, {}, ProgramCause())

    def blame_instability(self, stability: Stability) -> Diagnosis | None:
        """A diagnosis, if the program itself loses the digits in which the two sides differ."""
        # Where the golden is what the spec's evaluation gives, the backend's departure from that says more.
        if not stability.unstable or self._is_golden_right:
            return None
        worst = stability.unstable[0]
        evidence = f"the program loses its digits to {worst.kind} in {worst.op.place.name}"
        if all(stability.is_true_value(at, golden) for at, golden in self.golden.items()):
            return Diagnosis(Cause.INSTABILITY, (evidence, f"{self._golden_name} is the true value"))
        # An overflow or underflow does not depend on earlier roundings, so it cannot explain the difference.
        is_by_rounding = worst.kind not in (LossKind.OVERFLOW, LossKind.UNDERFLOW)
        is_covered = is_by_rounding and self.golden.keys() <= stability.output_digits.keys()
        if not is_covered or self.run.verdict.rounding is Rounding.BEYOND:
            return None
        consequence = "so a last bit that falls otherwise changes the result"
        return Diagnosis(Cause.INSTABILITY, (evidence, consequence))

    def blame_golden(self) -> Diagnosis | None:
        """A diagnosis, if it is the golden that departs from the spec."""
        if not self.right or self._is_golden_right:
            return None
        agrees = not any(
            (mismatch_mask(x, self.right[at]) & mismatch_mask(x, self.golden[at])).any()
            for at, x in self.actual.items()
        )
        if not agrees and not self._is_golden_farther:
            return None
        how, backend = "agrees with" if agrees else "is far nearer to", self.run.runner.backend
        evidence = f"evaluation by the spec {how} {backend}, so it is {self._golden_name} that deviates"
        lawful = self._lawful_cause_of_golden() if agrees else None
        if lawful is None:
            return Diagnosis(Cause.UNKNOWN, (evidence,))
        return replace(lawful, evidence=(evidence, *lawful.evidence))

    def _lawful_cause_of_golden(self) -> Diagnosis | None:
        """Judge the golden as if the backend had given it."""
        run = self.run
        outputs = [self.golden.get(at, array) for at, array in enumerate(run.outputs)]
        if any(x.dtype != y.dtype for x, y in zip(outputs, run.outputs, strict=True)):
            return None
        symptom = run.runner.in_worker(
            symptom_of, run.testcase, outputs, run.runner.model(run.testcase), EXACT
        )
        if symptom is None or symptom.rounding is not Rounding.WITHIN:
            return None
        return symptom.diagnosis if run.verdict.rounding is Rounding.WITHIN else symptom.proof

    def candidates(self, findings: Sequence[Finding], are_all: bool) -> list[Finding]:
        """The findings that could account for the difference, the likeliest first.

        `are_all` says that the audited run gave the plain run's bits, so that no cause can be missing.
        """
        is_only_cause = are_all and len({finding.cause for finding in findings}) == 1
        unshared, gap = outputs_distance(self.actual, self.golden)

        def could_account(finding: Finding) -> bool:
            if self.cause.proof is not None:
                return finding.cause is self.cause.proof.cause
            if finding.cause is Cause.UNKNOWN:
                return False
            if finding.rounding is Rounding.BEYOND or finding.cause is self.cause.nearest:
                return True
            if self.run.verdict.rounding is Rounding.WITHIN:
                return True
            is_large = finding.error == np.inf or (not unshared and finding.error >= NEGLIGIBLE_SHARE * gap)
            return self._is_golden_right and (is_only_cause or is_large)

        # Without an excerpt, a lawful finding cannot be tried on its own. A collective never has one, but it
        # needs no trial if the golden is the spec's.
        untried = collective_names() if self._is_golden_right else ()
        testable = [
            x for x in findings if x.excerpt or x.rounding is Rounding.BEYOND or x.place.name in untried
        ]
        return sorted(
            filter(could_account, testable), key=lambda finding: finding.cause is not self.cause.nearest
        )

    def is_accounted_for_by(self, diagnosis: Diagnosis, small: Observation | None) -> bool:
        """Whether the diagnosis of a cut-down program holds for the whole one too."""
        if self.cause.proof is not None:
            return diagnosis.cause is self.cause.proof.cause
        if diagnosis.is_past_its_limit or diagnosis.cause is Cause.MISCOMPILE:
            return True
        is_plausible = self._is_golden_right or self.run.verdict.rounding is Rounding.WITHIN
        return is_plausible and small is not None and self.shows_in(small.testcase)

    def shows_in(self, part: Testcase) -> bool:
        """Whether the two sides differ on this part. If not, it explains nothing, however it rounds."""
        if self._golden_backend is None:
            return True
        ours, theirs = self.run.runner.outputs(part), self.run.runner.outputs(part, self._golden_backend)
        return ours is None or theirs is None or not identical(ours, theirs)

    def diagnosis(self, finding: Finding, findings: Sequence[Finding]) -> Diagnosis:
        """The diagnosis of the chosen finding, which also counts the other causes among `findings`."""
        evidence = (self.cause.proof or finding.diagnosis).evidence
        counts = Counter(each.cause for each in findings).most_common()
        if len(counts) > 1:
            listed = ", ".join(f"{cause} in {counted(count, 'op')}" for cause, count in counts)
            evidence += (f"of all that is not correctly rounded ({listed}), this counts most",)
        return replace(finding.diagnosis, evidence=evidence)

    @property
    def _golden_name(self) -> str:
        return str(self.run.reference or "the golden")

    @cached_property
    def _is_golden_right(self) -> bool:
        tolerance = self.run.prepared.tolerance
        return bool(self.right) and all(
            compare_output(x, self.golden[at], tolerance(at)).passed for at, x in self.right.items()
        )

    @property
    def _is_golden_farther(self) -> bool:
        """Whether the golden is clearly farther from the spec's outputs than the backend is."""
        verdict = self.run.verdict
        if verdict.rounding_detail and verdict.rounding_detail.far in ("other", "both"):
            return outputs_distance(self.golden, self.right) > outputs_distance(self.actual, self.right)
        # An overflow in the program's own formula leaves the envelope without an answer, so ULP decide.
        ours, theirs = (
            [compare_output(x, side[at]).max_ulp for at, x in self.right.items()]
            for side in (self.actual, self.golden)
        )
        if verdict.rounding is not Rounding.UNKNOWN or None in ours:
            return False
        return max(filter(None, theirs), default=0) > _FAR_NEARER * max(filter(None, ours), default=1)

    @cached_property
    def _golden_backend(self) -> BackendSpec | None:
        """A backend that reproduces how the golden was computed, if the golden departs from the spec."""
        run, program = self.run, self.run.prepared.program
        if self._is_golden_right:
            return None
        if run.reference is not None:
            return run.reference
        if not self.right or run.runner.backend.eager or sum(program.ops.values()) > MOST_OPS_FOR_EAGER:
            return None
        # A golden often comes from jax without jit.
        eager = run.runner.backend.as_eager()
        with contextlib.suppress(XladiffError):
            outputs = run.runner.run_program(program, run.prepared.inputs, eager).outputs
            if self._mismatches(dict(enumerate(outputs))) < self._mismatches(self.right):
                return eager
        return None

    def _mismatches(self, outputs: Outputs) -> int:
        return sum(int(mismatch_mask(outputs[at], golden).sum()) for at, golden in self.golden.items())


def _by_spec(testcase: Testcase, actual: Outputs, golden: Outputs) -> tuple[Outputs, ProgramCause]:
    """The reference's outputs, and the oracle's cause if the golden is near them. It runs in a worker."""
    graph = unsharded(testcase.graph)
    strict = evaluate(graph, testcase.inputs, keep_values=False)
    right = {at: strict.outputs[at] for at in actual}
    if not is_much_nearer(right, actual, golden):
        return right, ProgramCause()
    masks = {at: mismatch_mask(actual[at], golden[at]) for at in actual}
    return right, program_cause(graph, testcase.inputs, strict, actual, masks)


def _in_type_of(golden: Array, actual: Array) -> Array:
    """The golden in the output's type, if that loses nothing."""
    with np.errstate(all="ignore"):
        cast = golden.astype(actual.dtype) if golden.dtype.kind != "c" else golden
    return cast if compare_output(cast, golden).passed else golden
