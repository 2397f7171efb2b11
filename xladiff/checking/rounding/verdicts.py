"""From the assessments of two sides to a verdict: which elements pass, and what the message says."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xladiff.base import (
    ANY_NAN,
    MISMATCHES_SHOWN,
    ONE_SIDED,
    TOO_WIDE,
    Array,
    Evidence,
    Mismatch,
    OutputComparison,
    Rounding,
    Tolerance,
    counted,
    mismatch_mask,
    runs_of,
)
from xladiff.checking.preparing import Prepared
from xladiff.model import RoundingDetail, Status, Verdict
from xladiff.oracle import Assessment, index_of_max


class Assessed(NamedTuple):
    """One side of a comparison."""

    outputs: Sequence[Array]
    assessment: Assessment


def is_comparable(
    prepared: Prepared, verdict: Verdict, actual: Sequence[Array], expected: Sequence[Array]
) -> bool:
    """Whether the outputs match in count, shape and type. Rounding cannot explain a difference in those."""
    types = prepared.program.outputs
    return (
        len(actual) == len(expected) == len(types)
        and not any(output.shape_differs for output in verdict.outputs)
        and all(array.dtype == type.element.dtype for array, type in zip(actual, types, strict=True))
    )


def described(verdict: Verdict, own: Assessment, other: Assessment | None = None, name: str = "") -> Verdict:
    """Adds to the verdict what rounding explains of one side or two. Its status stays as it was."""
    sides = [own] if other is None else [own, other]
    worst = max(
        sides,
        key=lambda side: (side.rounding is Rounding.BEYOND, side.rounding is Rounding.UNKNOWN, side.ratio),
    )
    is_far = own.rounding is Rounding.BEYOND, other is not None and other.rounding is Rounding.BEYOND
    far = {(True, True): "both", (True, False): "output", (False, True): "other"}.get(is_far)
    is_measured = worst.is_measured and worst.evidence is Evidence.ENVELOPE
    detail = RoundingDetail(
        own.ratio if own.is_measured else None,
        other.ratio if other is not None and other.is_measured else None,
        name,
        far,
        worst.output if is_measured else None,
        worst.index if is_measured else None,
        max((side.sharpness for side in sides if side.sharpness is not None), default=None),
        next((side.needs for side in sides if side.needs), None),
        worst.reason or None,
        _weakest(sides) if worst.beyond else None,
        tuple(op for side in sides if side.rounding is worst.rounding for op in side.ops),
    )
    return replace(verdict, rounding=worst.rounding, rounding_detail=detail)


def _weakest(sides: Sequence[Assessment]) -> Evidence:
    """The envelope counts as the strongest, since a side rests on it alone only where it is sharp."""
    used = {side.evidence for side in sides}
    return next(each for each in (Evidence.LAWFUL_RUNS, Evidence.OP_BY_OP, Evidence.ENVELOPE) if each in used)


def with_rounding(prepared: Prepared, verdict: Verdict, own: Assessed, other: Assessed, name: str) -> Verdict:
    """`verdict` compares the two sides plainly. If rounding is allowed, what it explains passes."""
    if verdict.status is not Status.DIFFERS or not prepared.allows_rounding:
        return described(verdict, own.assessment, other.assessment, name)
    own = Assessed(own.outputs, _with_unproved_as_unknown(own, other))
    hint = own.assessment.hint or other.assessment.hint or verdict.hint
    verdict = replace(described(verdict, own.assessment, other.assessment, name), hint=hint)
    assert verdict.rounding_detail is not None
    if verdict.rounding is Rounding.BEYOND and (faults := verdict.rounding_detail.ops):
        if all(side.assessment.is_measured for side in (own, other)):
            recounted = _recounted(prepared, verdict, own, other)
            verdict = verdict if recounted.passed else recounted
        message = f"{verdict.message}: {faults[0].name} on {faults[0].backend} is beyond rounding"
        return replace(verdict, message=message)
    if not (own.assessment.beyond and other.assessment.beyond):  # a side has no answer for its elements
        return replace(verdict, status=Status.UNKNOWN) if verdict.rounding is Rounding.UNKNOWN else verdict
    return _recounted(prepared, verdict, own, other)


def _recounted(prepared: Prepared, verdict: Verdict, own: Assessed, other: Assessed) -> Verdict:
    """The verdict in which only the elements fail that rounding does not explain."""
    outputs = tuple(
        output if output.passed else _recounted_output(output, own, other, prepared.tolerance(output.index))
        for output in verdict.outputs
    )
    verdict = replace(verdict, outputs=outputs)
    if all(output.passed for output in outputs):
        return _passed(prepared, verdict, own.outputs)
    return _failed(verdict)


def _with_unproved_as_unknown(own: Assessed, other: Assessed) -> Assessment:
    """The first side's assessment, in which an unequal element is unknown if the envelope is too wide."""
    found, unknown = own.assessment, list(own.assessment.unknown)
    for at, (mine, theirs) in enumerate(zip(found.proofs, other.assessment.proofs, strict=False)):
        doubted = np.asarray(mine.unproved(theirs))
        if doubted.any():
            doubted = doubted & mismatch_mask(own.outputs[at], other.outputs[at], ANY_NAN)
        if not (found.beyond and doubted.any()):
            continue
        unknown[at] = unknown[at] | doubted
        if found.rounding is Rounding.WITHIN:
            reason = ONE_SIDED if mine.is_one_sided or theirs.is_one_sided else TOO_WIDE
            found = replace(
                found, rounding=Rounding.UNKNOWN, reason=reason, output=at, index=index_of_max(doubted)
            )
    return replace(found, unknown=tuple(unknown))


def _passed(prepared: Prepared, verdict: Verdict, actual: Sequence[Array]) -> Verdict:
    message = (
        f"rounding explains {counted(sum(output.tolerated for output in verdict.outputs), 'unequal element')}"
    )
    with_nan = [
        output.label for output in verdict.outputs if (actual[output.index] != actual[output.index]).any()
    ]
    if with_nan:
        others = f" (and in {counted(len(with_nan) - 1, 'more output')})" if with_nan[1:] else ""
        message += f", but both have a NaN in {with_nan[0]}{others}; xladiff audit says where it is born"
    # A side is unknown only at elements in which the two have the same bits, or that a tolerance covers.
    is_within = verdict.rounding is Rounding.UNKNOWN and not prepared.case.tolerance
    rounding = Rounding.WITHIN if is_within else verdict.rounding
    return replace(
        verdict, status=Status.WITHIN_TOLERANCE, message=message, hint="", pictures=(), rounding=rounding
    )


def _failed(verdict: Verdict) -> Verdict:
    failing = [output for output in verdict.outputs if not output.passed]
    worst = verdict.rounding_detail.output if verdict.rounding_detail else None
    first = next((output for output in failing if output.index == worst), failing[0])
    more = f" (and {counted(len(failing) - 1, 'more output')})" if failing[1:] else ""
    how = {Rounding.BEYOND: "is beyond rounding", Rounding.WITHIN: "differs"}.get(
        verdict.rounding or Rounding.UNKNOWN, "differs, and cannot be judged,"
    )
    hint = "only the sign of an exact zero differs, which --allow rounding,signed-zero passes"
    return replace(
        verdict,
        status=Status.UNKNOWN if verdict.rounding is Rounding.UNKNOWN else Status.DIFFERS,
        message=f"{first.label} {how} in {first.mismatches:,} of {counted(first.elements, 'element')}{more}",
        hint=hint if verdict.rounding is Rounding.WITHIN else verdict.hint,
    )


def _recounted_output(
    output: OutputComparison, own: Assessed, other: Assessed, tolerance: Tolerance
) -> OutputComparison:
    at, mine, theirs = output.index, own.assessment, other.assessment
    actual, expected = own.outputs[at], other.outputs[at]
    unequal = mismatch_mask(actual, expected)
    plainly = unequal & mismatch_mask(actual, expected, tolerance | ANY_NAN)
    beyond = mine.beyond[at] | theirs.beyond[at]
    doubtful = beyond | mine.unknown[at] | theirs.unknown[at]
    if not (mine.rounds[at] or theirs.rounds[at]):
        # Equal values with other bits are zeros of two signs. Only a rounded result can have either.
        doubtful = doubtful | (actual == expected)
    fails = np.asarray((plainly & doubtful) | (beyond & ~unequal))
    first = tuple(
        Mismatch.at(int(position), actual, expected) for position in np.flatnonzero(fails)[:MISMATCHES_SHOWN]
    )
    mismatches, tolerated = int(np.count_nonzero(fails)), int(np.count_nonzero(unequal & ~fails))
    places = zlib.crc32(np.packbits(fails).data) if mismatches else 0
    return replace(
        output,
        mismatches=mismatches,
        tolerated=tolerated,
        first=first,
        places=places,
        wrong_runs=runs_of(fails),
    )
