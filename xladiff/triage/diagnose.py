"""Naming the cause of a small failing testcase, by experiments on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xladiff.compare.outputs import compare_output, identical, mismatch_mask
from xladiff.errors import Unsupported
from xladiff.graph.ir import Op
from xladiff.graph.ops import CONTRACTIONS, CONTROL, COPYING, ELEMENTWISE
from xladiff.graph.testcase import Testcase
from xladiff.judge.backend_outputs import references_for
from xladiff.model.backend import HIGHEST_PRECISION, IREE, XLA, BackendSpec
from xladiff.reference import Liberty
from xladiff.reference.precision import format_of, widen
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.exact_inputs import tame_variants
from xladiff.triage.float_models import in_double
from xladiff.triage.noise import INEXACT
from xladiff.triage.runner import Runner, Truth
from xladiff.triage.symptoms import Grade, Observation, observe, of_outputs
from xladiff.values.types import Array, element_of

_SUMS = CONTRACTIONS | {"add", "negate", "reduce", "reduce_window", "scatter", "subtract"}
_NO_CONTRACTION = {
    XLA: (("xla_backend_optimization_level", "0"), "when LLVM does not optimize, and so does not contract"),
    IREE: (("iree-llvmcpu-target-cpu", "generic"), "on a target CPU that has no FMA"),
}


def diagnose(runner: Runner, observation: Observation) -> tuple[Diagnosis, Observation]:
    """Also gives the observation that shows the cause best, which may be one with tamer inputs."""
    if observation.symptom.proof is not None:
        return observation.symptom.proof, observation
    assert observation.truth is not None and observation.symptom.mask is not None
    inquiry = _Inquiry(runner, observation, observation.truth, observation.symptom.mask)
    with np.errstate(all="ignore"):
        found = next(filter(None, (step() for step in inquiry.steps())), None)
    if found is None:
        return Diagnosis(Cause.UNKNOWN, ("no experiment accounts for the difference",)), observation
    is_firm = observation.symptom.grade is Grade.FIRM
    return (
        found,
        inquiry.tamed_and_firm or observation
        if found.cause is Cause.MISCOMPILE and not is_firm
        else observation,
    )


def confirming_backend(runner: Runner, testcase: Testcase, truth: Truth) -> BackendSpec | None:
    """A backend of another family that gives the right outputs."""
    others = [
        other
        for other in references_for(runner.session, runner.load(testcase), runner.backend)
        if not other.eager
    ]
    for other in (other for other in others if other not in truth.borrowed.values()):
        outputs = runner.outputs(testcase, other)
        if outputs is not None and identical(outputs, truth.outputs):
            return other
    return None


@dataclass
class _Inquiry:
    runner: Runner
    seen: Observation
    truth: Truth
    mask: Array

    def steps(self) -> list[Callable[[], Diagnosis | None]]:
        return [
            self._firm,
            self._precision,
            self._tamed,
            self._open,
            self._nan,
            self._fused,
            self._alone,
            self._made_nan,
            self._negative_zero,
            self._together,
        ]

    @property
    def _liberties(self) -> frozenset[Liberty]:
        return self.seen.symptom.liberties

    @property
    def _is_slight(self) -> bool:
        return self.seen.symptom.grade is Grade.SLIGHT

    @cached_property
    def _computing(self) -> list[Op]:
        """The ops that compute, without those of a reduction's region."""
        graph = self.seen.testcase.graph
        inner = {
            each
            for op in graph.walk()
            if op.kind not in CONTROL
            for region in op.regions
            for each in region.walk()
        }
        return [op for op in graph.walk() if op.kind not in COPYING | CONTROL and op not in inner]

    @cached_property
    def _kinds(self) -> set[str]:
        return {op.kind for op in self._computing}

    def _failing(self, outputs: Sequence[Array]) -> Array:
        return outputs[self.seen.symptom.output][self.mask]

    def _is_cured_by(self, backend: BackendSpec) -> bool:
        outputs = self.runner.outputs(self.seen.testcase, backend)
        return (
            outputs is not None
            and not mismatch_mask(self._failing(outputs), self._failing(self.truth.outputs)).any()
        )

    def _is_xla(self) -> bool:
        return self.runner.session.identity(self.runner.backend).family == XLA

    def _miscompile(self, seen: Observation, *evidence: str) -> Diagnosis | None:
        assert seen.truth is not None
        witness = confirming_backend(self.runner, seen.testcase, seen.truth)
        if seen.truth.borrowed and witness is None:
            return None
        source = " and ".join(map(str, set(seen.truth.borrowed.values()))) or "exact arithmetic"
        confirmed = (
            f"{source} and {witness} agree on another result" if witness else f"{source} gives another result"
        )
        return Diagnosis(Cause.MISCOMPILE, (*evidence, confirmed))

    def _firm(self) -> Diagnosis | None:
        if self.seen.symptom.grade is not Grade.FIRM:
            return None
        return self._miscompile(self.seen, "on the way to it nothing is rounded, overflows or is left open")

    def _precision(self) -> Diagnosis | None:
        if not (self._kinds & CONTRACTIONS and self._liberties & INEXACT and self._is_xla()):
            return None
        outputs = self.runner.outputs(self.seen.testcase, self.runner.backend.with_options(HIGHEST_PRECISION))
        if outputs is None or identical(outputs, self.seen.actual):
            return None
        left = of_outputs(self.runner, self.seen.testcase, self.truth, outputs)
        if left is None:
            return Diagnosis(Cause.REDUCED_PRECISION, ("the difference goes away at HIGHEST precision",))
        right = widen(self._failing(self.truth.outputs))
        before, after = (
            np.abs(widen(self._failing(each)) - right).max() for each in (self.seen.actual, outputs)
        )
        if left.grade is not Grade.SLIGHT or not after * 8 < before:
            return None
        evidence = f"at HIGHEST precision the error falls from {before:.2g} to {after:.2g}, which is rounding"
        return Diagnosis(Cause.REDUCED_PRECISION, (evidence,))

    @cached_property
    def _on_tame_inputs(self) -> list[Observation]:
        observed = (observe(self.runner, testcase) for testcase in tame_variants(self.seen.testcase))
        return [each for each in observed if each is not None and not each.symptom.signature]

    @property
    def tamed_and_firm(self) -> Observation | None:
        return next((each for each in self._on_tame_inputs if each.symptom.grade is Grade.FIRM), None)

    def _tamed(self) -> Diagnosis | None:
        firm = self.tamed_and_firm
        if firm is None:
            return None
        return self._miscompile(firm, "it differs too on small whole numbers, for which every op is exact")

    def _open(self) -> Diagnosis | None:
        taken = [each.value for each in (Liberty.OPEN, Liberty.WRAPPING) if each in self._liberties]
        if not taken and self._kinds == {"convert"} and self._is_slight:
            taken = ["a conversion is inexact, and the spec does not say how it rounds"]
        if not taken or (self._is_slight and self._kinds != {"convert"}):
            return None
        evidence = f"for these inputs {' and '.join(taken)}", "no inputs were found that differ without that"
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, evidence)

    def _nan(self) -> Diagnosis | None:
        if Liberty.NAN not in self._liberties or self._is_slight:
            return None
        if any(
            each.symptom.grade > Grade.SLIGHT and Liberty.NAN not in each.symptom.liberties
            for each in self._on_tame_inputs
        ):
            return None
        evidence = (
            "a NaN is computed with on the way to the elements that differ",
            "inputs that give no NaN show no such difference",
        )
        return Diagnosis(Cause.NAN_HANDLING, evidence)

    def _fused(self) -> Diagnosis | None:
        of_complex = any(
            op.kind == "multiply" and op.result.type.element.kind == "complex" for op in self._computing
        )
        contractible = of_complex or ("multiply" in self._kinds and self._kinds & {"add", "subtract"})
        family = self.runner.session.identity(self.runner.backend).family
        if not (contractible and self._is_slight and family in _NO_CONTRACTION):
            return None
        option, when = _NO_CONTRACTION[family]
        is_cured = self._is_cured_by(self.runner.backend.with_options(option))
        return Diagnosis(Cause.FMA, (f"the difference goes away {when}",)) if is_cured else None

    def _negative_zero(self) -> Diagnosis | None:
        testcase = self.seen.testcase
        inputs = tuple(np.where(x == 0, np.zeros_like(x), x) for x in testcase.inputs)
        if identical(inputs, testcase.inputs) or observe(self.runner, replace(testcase, inputs=inputs)):
            return None
        return Diagnosis(Cause.SIGNED_ZERO, ("the difference goes away with +0 for each -0 of the inputs",))

    def _alone(self) -> Diagnosis | None:
        if len(self._computing) != 1:
            return None
        (op,) = self._computing
        if op.kind in _SUMS and Liberty.ORDER in self._liberties:
            return self._reordered()
        actual, right = self._failing(self.seen.actual), self._failing(self.truth.outputs)
        is_complex = (
            op.results[0].type.element.kind == "complex" or op.operands[0].type.element.kind == "complex"
        )
        if not (Liberty.APPROXIMATE in self._liberties or is_complex or op.kind in ("divide", "sqrt")):
            return None
        if _is_near(actual, right):
            steps = compare_output(actual, right).max_ulp
            evidence = (
                f"{op.kind} alone, with nothing to fuse with, is at most {steps} ULP from the reference"
            )
            return Diagnosis(Cause.APPROXIMATION, (evidence,))
        return None

    def _reordered(self) -> Diagnosis | None:
        if not (self._is_slight or self._leaves_range()):
            return None
        evidence = (
            "it is exact on small whole numbers, for which every order gives the same sum or product",
            "the difference is within what another order can cause",
        )
        return (
            None if self._on_tame_inputs and not self._is_slight else Diagnosis(Cause.REASSOCIATION, evidence)
        )

    def _together(self) -> Diagnosis | None:
        """Ops that are right one by one, and together follow a law of the reals."""
        if len(self._computing) < 2:
            return None
        apart = self.runner.outputs(self.seen.testcase, self.runner.backend.as_eager())
        if apart is None or identical(apart, self.seen.actual):
            return self._reordered() if self._kinds <= _SUMS and Liberty.ORDER in self._liberties else None
        if any(
            each.symptom.grade > Grade.OPEN
            and each.symptom.cause is None
            and not self._agrees_with_reals(each)
            for each in self._on_tame_inputs
        ):
            return None
        if not (self._is_slight or self._agrees_with_reals(self.seen) or self._leaves_range()):
            return None
        evidence = (
            "the result changes when each op is compiled alone",
            "it is right in real arithmetic: only a rounding, an overflow or a zero's sign differs",
        )
        if (
            self._kinds <= _SUMS
            or self._kinds <= {"multiply", "negate"}
            or self._kinds == {"multiply", "reduce"}
        ):
            return Diagnosis(Cause.REASSOCIATION, evidence)
        by_root = "divide" in self._kinds and self._kinds & {"sqrt", "rsqrt"}
        return Diagnosis(Cause.RECIPROCAL if by_root else Cause.ALGEBRAIC_IDENTITY, evidence)

    def _made_nan(self) -> Diagnosis | None:
        """With one op that computes on floats, no law of the reals can be at work."""
        arithmetic = [
            op for op in self._computing if op.kind != "convert" and op.results[0].type.element.is_inexact
        ]
        if len(arithmetic) != 1 or self._liberties & {Liberty.SUBNORMAL, Liberty.ORDER, Liberty.OPEN}:
            return None
        actual, right = self._failing(self.seen.actual), self._failing(self.truth.outputs)
        if arithmetic[0].results[0].type.element.kind != "float" or arithmetic[0].kind not in ELEMENTWISE:
            return None
        if not (np.isnan(actual) & np.isfinite(right)).any():
            return None
        evidence = f"{arithmetic[0].kind} gives NaN for a number, which no approximation does"
        return self._miscompile(self.seen, evidence)

    def _agrees_with_reals(self, seen: Observation) -> bool:
        at, mask = seen.symptom.output, seen.symptom.mask
        try:
            return _is_near(seen.actual[at][mask], in_double(self.runner, seen.testcase)[at][mask])
        except (Unsupported, ValueError):
            return False

    def _leaves_range(self) -> bool:
        """Whether a value on the way is so large or small that f64 cannot stand in for the reals."""
        if not self._liberties & INEXACT and Liberty.SIGNED_ZERO not in self._liberties:
            return False
        for array in self.truth.values.values():
            if element_of(array.dtype).is_inexact and array.size:
                limits, sizes = format_of(element_of(array.dtype)), np.abs(widen(array))
                if (
                    (sizes > limits.greatest**0.5) | ((sizes > 0) & (sizes < limits.least_normal**0.5))
                ).any():
                    return True
        return False


def _is_near(actual: Array, right: Array) -> bool:
    """Right in half its digits, or nearer to zero than a rounding of one."""
    if not element_of(actual.dtype).is_inexact:
        return bool((actual == right).all())
    unit = float(element_of(actual.dtype).finfo.eps)
    found, wanted = widen(actual), widen(right)
    return bool(
        (
            (found == wanted) | (np.abs(found - wanted) <= np.abs(wanted) * max(unit**0.5, 4 * unit) + unit)
        ).all()
    )
