"""A difference in which the backend is the one that follows the spec."""

import numpy as np

from xladiff.compare.outputs import compare_output, identical
from xladiff.graph.testcase import Testcase
from xladiff.judge.preparing import Prepared
from xladiff.model.backend import BackendSpec
from xladiff.model.verdict import Verdict
from xladiff.reference import Liberty
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.diagnose import confirming_backend
from xladiff.triage.runner import Runner, Truth
from xladiff.triage.symptoms import Grade, Observation, Symptom, of_outputs
from xladiff.values.types import Array


def symptom_of_golden(runner: Runner, prepared: Prepared, testcase: Testcase, truth: Truth) -> Symptom | None:
    """How it strays from strict evaluation, as if it were a backend's answer."""
    expected = prepared.expected or ()
    if len(expected) != len(truth.outputs):
        return None
    goldens = list(map(_in_type_of, expected, truth.outputs))
    symptom = of_outputs(runner, testcase, truth, goldens, always_try_habits=True)
    return None if symptom is None or symptom.signature else symptom


def is_golden_to_blame(verdict: Verdict, seen: Observation, straying: Symptom | None) -> bool:
    """For a backend that strays too: is that beside the point?"""
    if seen.truth is None or seen.symptom.signature:
        return False
    failing = [output.index for output in verdict.outputs if not output.passed]
    if identical([seen.actual[at] for at in failing], [seen.truth.outputs[at] for at in failing]):
        return True
    is_far_off = straying is not None and straying.grade >= Grade.GROSS and straying.proof is None
    return is_far_off and seen.symptom.grade is Grade.SLIGHT


def examine_golden(
    runner: Runner,
    testcase: Testcase,
    truth: Truth,
    symptom: Symptom | None,
    reference: BackendSpec | None,
    seen: Observation | None,
) -> tuple[Diagnosis, bool]:
    """The cause of the golden's deviation if one can be shown, and whether the golden is suspect."""
    if runner.backend in truth.borrowed.values():
        op = next(op.name for op, lender in truth.borrowed.items() if lender == runner.backend)
        return Diagnosis(
            Cause.UNKNOWN, (f"nothing but {runner.backend} can run {op}, so there is no third opinion",)
        ), False
    other = str(reference or "the golden")
    witness = confirming_backend(runner, testcase, truth)
    backing = f"strict evaluation and {witness} agree" if witness else "strict evaluation agrees"
    aside = " where it fails, or to within rounding" * (seen is not None)
    evidence = f"{backing} with {runner.backend}{aside}, so it is {other} that deviates"
    if symptom is None:
        return Diagnosis(Cause.UNKNOWN, (evidence,)), True
    proof = symptom.proof or _by_liberty(testcase, symptom)
    return Diagnosis(proof.cause, (evidence, *(f"as for {other}, {line}" for line in proof.evidence))), True


def _in_type_of(golden: Array, right: Array) -> Array:
    with np.errstate(all="ignore"):
        cast = golden.astype(right.dtype) if golden.dtype.kind != "c" else golden
    return cast if compare_output(cast, golden).passed else golden


def _by_liberty(testcase: Testcase, symptom: Symptom) -> Diagnosis:
    """The golden's maker cannot be experimented on, so only a lone op leaves no doubt."""
    is_lone = sum(op.literal is None for op in testcase.main.ops) == 1
    if is_lone and Liberty.OPEN in symptom.liberties:
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, ("the spec leaves the elements that differ open",))
    if is_lone and symptom.grade is Grade.SLIGHT and Liberty.APPROXIMATE in symptom.liberties:
        return Diagnosis(
            Cause.APPROXIMATION, ("its library function is a few ULP from the correctly rounded one",)
        )
    return Diagnosis(Cause.UNKNOWN, ())
