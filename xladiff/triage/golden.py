"""A difference in which the backend is the one that follows the spec."""

import numpy as np

from xladiff.compare.outputs import compare_output
from xladiff.judge.preparing import Prepared
from xladiff.model.backend import BackendSpec
from xladiff.oracle import Liberty
from xladiff.triage.causes import Cause, Diagnosis
from xladiff.triage.diagnosis import seconded
from xladiff.triage.lab import Lab, Truth
from xladiff.triage.specimen import Specimen
from xladiff.triage.symptoms import Grade, Symptom, of_outputs
from xladiff.values.types import Array


def examine_golden(
    lab: Lab, prepared: Prepared, specimen: Specimen, truth: Truth, reference: BackendSpec | None
) -> tuple[Diagnosis, bool]:
    """The cause of the golden's deviation if one can be shown, and whether the golden is suspect."""
    if lab.backend in truth.borrowed.values():
        op = next(op.name for op, lender in truth.borrowed.items() if lender == lab.backend)
        return Diagnosis(
            Cause.UNKNOWN, (f"nothing but {lab.backend} can run {op}, so there is no third opinion",)
        ), False
    other = str(reference or "the golden")
    witness = seconded(lab, specimen, truth)
    backing = f"strict evaluation and {witness} agree" if witness else "strict evaluation agrees"
    evidence = f"{backing} with {lab.backend}, so it is {other} that deviates"
    expected = prepared.expected or ()
    goldens = [_in_type_of(golden, right) for golden, right in zip(expected, truth.outputs, strict=False)]
    symptom = of_outputs(lab, specimen, truth, goldens, always_try_habits=True)
    if symptom is None or symptom.signature or len(expected) != len(truth.outputs):
        return Diagnosis(Cause.UNKNOWN, (evidence,)), True
    proof = symptom.proof or _by_liberty(specimen, symptom)
    return Diagnosis(proof.cause, (evidence, *(f"as for {other}, {line}" for line in proof.evidence))), True


def _in_type_of(golden: Array, right: Array) -> Array:
    with np.errstate(all="ignore"):
        cast = golden.astype(right.dtype) if golden.dtype.kind != "c" else golden
    return cast if compare_output(cast, golden).passed else golden


def _by_liberty(specimen: Specimen, symptom: Symptom) -> Diagnosis:
    """The golden's maker cannot be experimented on, so only a lone op leaves no doubt."""
    is_lone = sum(op.literal is None for op in specimen.main.ops) == 1
    if is_lone and Liberty.OPEN in symptom.liberties:
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, ("the spec leaves the elements that differ open",))
    if is_lone and symptom.grade is Grade.SLIGHT and Liberty.APPROXIMATE in symptom.liberties:
        return Diagnosis(
            Cause.APPROXIMATION, ("its library function is a few ULP from the correctly rounded one",)
        )
    return Diagnosis(Cause.UNKNOWN, ())
