"""Whether rounding explains a difference: both sides must lie near to a precise evaluation."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.backends.registry import REFERENCE
from xladiff.base.compare.outputs import MISMATCHES_SHOWN, Mismatch, OutputComparison, mismatch_mask
from xladiff.base.compare.tolerance import Rounding, Tolerance
from xladiff.base.errors import XladiffError, counted
from xladiff.base.values.types import Array
from xladiff.checking.assessing import assess_sides
from xladiff.checking.preparing import Prepared
from xladiff.model.backend import BackendSpec
from xladiff.model.program import Program
from xladiff.model.rounding import RoundingDetail
from xladiff.model.verdict import Status, Verdict
from xladiff.oracle import Assessment, FloatModel
from xladiff.runtime.float_models import float_model, recorded_model
from xladiff.runtime.session import Session

Side = tuple[Sequence[Array | None], FloatModel]
GOLDEN = "the golden"
# The reference has a worker of its own, whose memory no miscompiled program has touched.
WORKER = BackendSpec.parse(REFERENCE.name)


def golden_model(prepared: Prepared, otherwise: FloatModel) -> FloatModel:
    """That of the backend that it was recorded from, where the case says which."""
    recorded = recorded_model(prepared.case.provenance, prepared.program)
    return recorded or replace(otherwise, partial_sums=prepared.program.devices)


def assess(
    session: Session,
    program: Program,
    inputs: Sequence[Array],
    sides: Sequence[Side],
    max_steps: int | None = None,
) -> list[Assessment]:
    """One for each side. Whatever keeps the reference from an answer makes them all unknown."""
    try:
        return session.reader(WORKER).apply(assess_sides, program, inputs, sides, max_steps)
    except XladiffError as error:
        return [
            Assessment(Rounding.UNKNOWN, reason=error.message.replace("MLIR ", "the reference ", 1))
        ] * len(sides)


def against_golden(
    session: Session,
    prepared: Prepared,
    backend: BackendSpec,
    actual: Sequence[Array],
    verdict: Verdict,
) -> Verdict:
    """The verdict of a plain comparison, with `rounding` answered, and allowed for if the case says so."""
    assert prepared.expected is not None
    if verdict.status is Status.EXACT:
        return replace(verdict, rounding=Rounding.WITHIN)
    if not is_comparable(prepared, verdict, actual, prepared.expected):
        return replace(verdict, rounding=Rounding.BEYOND)
    unequal = [bool(output.mismatches or output.tolerated) for output in verdict.outputs]
    golden_from = prepared.golden_from
    model, program = float_model(session, backend, prepared.program), prepared.program
    models = (
        model,
        float_model(session, golden_from, program) if golden_from else golden_model(prepared, model),
    )
    sides = [
        ([array if is_asked else None for array, is_asked in zip(outputs, unequal, strict=True)], its_model)
        for outputs, its_model in zip((actual, prepared.expected), models, strict=True)
    ]
    own, other = assess(session, program, prepared.inputs, sides)
    return with_rounding(
        prepared, verdict, (actual, own), (prepared.expected, other), str(golden_from or GOLDEN)
    )


def is_comparable(
    prepared: Prepared, verdict: Verdict, actual: Sequence[Array], expected: Sequence[Array]
) -> bool:
    """Rounding explains no other count, shape or type of outputs."""
    types = prepared.program.outputs
    return (
        len(actual) == len(expected) == len(types)
        and not any(output.shape_differs for output in verdict.outputs)
        and all(array.dtype == type.element.dtype for array, type in zip(actual, types, strict=True))
    )


def described(verdict: Verdict, own: Assessment, other: Assessment | None = None, name: str = "") -> Verdict:
    """With the answer for one side or two, and the status as it was."""
    sides = [own] if other is None else [own, other]
    worst = max(
        sides,
        key=lambda side: (side.rounding is Rounding.BEYOND, side.rounding is Rounding.UNKNOWN, side.ratio),
    )
    far = [
        label
        for label, side in zip(("output", "other"), sides, strict=False)
        if side.rounding is Rounding.BEYOND
    ]
    is_measured = bool(worst.beyond)
    detail = RoundingDetail(
        own.ratio if own.beyond else None,
        other.ratio if other is not None and other.beyond else None,
        name,
        "both" if len(far) > 1 else next(iter(far), None),
        worst.output if is_measured else None,
        worst.index if is_measured else None,
        max((side.sharpness for side in sides if side.sharpness is not None), default=None),
        next((side.needs for side in sides if side.needs), None),
        worst.reason or None,
    )
    return replace(verdict, rounding=worst.rounding, rounding_detail=detail)


def with_rounding(
    prepared: Prepared,
    verdict: Verdict,
    own: tuple[Sequence[Array], Assessment],
    other: tuple[Sequence[Array], Assessment],
    name: str,
) -> Verdict:
    """`verdict` compares the two sides plainly. If rounding is allowed, what it explains passes."""
    verdict = described(verdict, own[1], other[1], name)
    if verdict.status is not Status.DIFFERS or not prepared.allows_rounding:
        return verdict
    if not (own[1].beyond and other[1].beyond):
        return replace(verdict, status=Status.UNKNOWN) if verdict.rounding is Rounding.UNKNOWN else verdict
    outputs = tuple(
        output if output.passed else _with_rounding(output, own, other, prepared.tolerance(output.index))
        for output in verdict.outputs
    )
    failing = [output for output in outputs if not output.passed]
    if not failing:
        unequal = counted(sum(output.tolerated for output in outputs), "unequal element")
        # A side is unknown only at elements in which the two have the same bits, or that a tolerance covers.
        rounding = (
            Rounding.WITHIN
            if verdict.rounding is Rounding.UNKNOWN and not prepared.case.tolerance
            else verdict.rounding
        )
        return replace(
            verdict,
            status=Status.WITHIN_TOLERANCE,
            message=f"rounding explains {unequal}",
            outputs=outputs,
            pictures=(),
            rounding=rounding,
        )
    first = next(
        (
            output
            for output in failing
            if verdict.rounding_detail and output.index == verdict.rounding_detail.output
        ),
        failing[0],
    )
    more = f" (and {counted(len(failing) - 1, 'more output')})" if len(failing) > 1 else ""
    how = {Rounding.BEYOND: "is beyond rounding", Rounding.UNKNOWN: "differs, and cannot be judged,"}.get(
        verdict.rounding or Rounding.UNKNOWN, "differs"
    )
    message = f"{first.label} {how} in {first.mismatches:,} of {counted(first.elements, 'element')}{more}"
    hint = "only a NaN's payload or an exact zero's sign differs; --allow takes nan-payload and signed-zero"
    return replace(
        verdict,
        status=Status.UNKNOWN if verdict.rounding is Rounding.UNKNOWN else Status.DIFFERS,
        message=message,
        outputs=outputs,
        hint=hint if verdict.rounding is Rounding.WITHIN else verdict.hint,
    )


def _with_rounding(
    output: OutputComparison,
    own: tuple[Sequence[Array], Assessment],
    other: tuple[Sequence[Array], Assessment],
    tolerance: Tolerance,
) -> OutputComparison:
    at = output.index
    actual, expected = own[0][at], other[0][at]
    unequal = mismatch_mask(actual, expected)
    plainly = mismatch_mask(actual, expected, tolerance) if tolerance else unequal
    beyond = own[1].beyond[at] | other[1].beyond[at]
    with np.errstate(all="ignore"):
        # Equal values with other bits are zeros of two signs. Only a rounded result can have either.
        not_rounding = (actual != actual) & (expected != expected) | (
            (actual == expected) & (not own[1].rounds[at])
        )
    fails = np.asarray(
        plainly & (beyond | own[1].unknown[at] | other[1].unknown[at] | not_rounding) | (beyond & ~unequal)
    )
    first = tuple(
        Mismatch.at(int(position), actual, expected) for position in np.flatnonzero(fails)[:MISMATCHES_SHOWN]
    )
    mismatches, tolerated = int(np.count_nonzero(fails)), int(np.count_nonzero(unequal & ~fails))
    places = zlib.crc32(np.packbits(fails).data) if mismatches else 0
    return replace(output, mismatches=mismatches, tolerated=tolerated, first=first, places=places)
