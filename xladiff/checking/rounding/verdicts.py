"""A comparison that allows for rounding: which elements pass, and what the verdict says."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from xladiff.base.compare.evidence import ONE_SIDED, TOO_WIDE, Evidence
from xladiff.base.compare.outputs import MISMATCHES_SHOWN, Mismatch, OutputComparison, mismatch_mask
from xladiff.base.compare.runs import runs_of
from xladiff.base.compare.tolerance import ANY_NAN, Rounding, Tolerance
from xladiff.base.errors import Unsupported, counted
from xladiff.base.values.types import Array
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.by_audit import assess_by_ops
from xladiff.checking.rounding.by_envelope import Effort, assess
from xladiff.checking.rounding.golden_origin import gives, is_run_by_its_library, maker_of_golden
from xladiff.checking.rounding.strategy import Side, settle
from xladiff.model.backend import BackendSpec
from xladiff.model.rounding import RoundingDetail
from xladiff.model.verdict import Status, Verdict
from xladiff.oracle import Assessment, FloatModel
from xladiff.runtime.float_models import float_model, recorded_model
from xladiff.runtime.session import Session

GOLDEN = "the golden"


def golden_model(prepared: Prepared, otherwise: FloatModel) -> FloatModel:
    """That of the backend that it was recorded from, where the case says which."""
    recorded = recorded_model(prepared.case.provenance, prepared.program)
    return recorded or replace(otherwise, partial_sums=prepared.program.devices)


def against_golden(
    session: Session,
    prepared: Prepared,
    backend: BackendSpec,
    actual: Sequence[Array],
    verdict: Verdict,
    is_own_run: bool = False,
) -> Verdict:
    """The verdict of a plain comparison, with `rounding` answered, and allowed for if the case says so.

    `is_own_run` says that `actual` is what this backend gave for this very program.
    """
    assert prepared.expected is not None
    if verdict.status is Status.EXACT:
        return replace(verdict, rounding=Rounding.WITHIN)
    if not is_comparable(prepared, verdict, actual, prepared.expected):
        return replace(verdict, rounding=Rounding.BEYOND)
    model = float_model(session, backend, prepared.program)
    own = Side(
        actual, model, lambda _: backend if is_own_run or gives(session, prepared, backend, actual) else None
    )
    golden = golden_side(session, prepared, model, backend)
    unequal = {output.index for output in verdict.outputs if output.mismatches or output.tolerated}
    if prepared.allows_rounding:
        found = settle(session, prepared, [own, golden], unequal)
    else:
        sides = [(side.only(unequal), side.model) for side in (own, golden)]
        found = assess(session, prepared.program, prepared.inputs, sides, Effort.FULL)
    name = str(prepared.golden_from or GOLDEN)
    return with_rounding(prepared, verdict, (actual, found[0]), (prepared.expected, found[1]), name)


def golden_side(
    session: Session, prepared: Prepared, otherwise: FloatModel, checked: BackendSpec | None = None
) -> Side:
    assert prepared.expected is not None
    stand_in = prepared.golden_from
    model = (
        float_model(session, stand_in, prepared.program) if stand_in else golden_model(prepared, otherwise)
    )
    if is_run_by_its_library(prepared):
        return Side(prepared.expected, model, lambda _: None, is_trusted=True)
    return Side(prepared.expected, model, partial(maker_of_golden, session, prepared, checked))


def without_the_reference(
    session: Session, prepared: Prepared, backend: BackendSpec, error: Unsupported
) -> Verdict:
    """For a program that the reference cannot run whole. The maker of the golden is judged op by op."""
    maker = maker_of_golden(session, prepared, backend, tries_slow=False)
    if maker is None or prepared.expected is None:
        raise error
    found = assess_by_ops(session, prepared, maker, prepared.expected)
    if found.rounding is Rounding.UNKNOWN and not found.ops:
        raise error
    status, message = {
        Rounding.WITHIN: (Status.WITHIN_TOLERANCE, f"each op that it knows is lawful on {maker}"),
        Rounding.BEYOND: (Status.DIFFERS, f"an op on {maker} is beyond rounding"),
        Rounding.UNKNOWN: (Status.UNKNOWN, found.reason),
    }[found.rounding]
    verdict = Verdict(prepared.case.name, str(backend), status, f"{error.message}, and {message}", found.hint)
    return described(verdict, found)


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
    is_measured = worst.is_measured and worst.evidence is Evidence.ENVELOPE
    detail = RoundingDetail(
        own.ratio if own.is_measured else None,
        other.ratio if other is not None and other.is_measured else None,
        name,
        "both" if len(far) > 1 else next(iter(far), None),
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
    """An envelope that a side passed at first sight is no weaker than the ops that the other needed."""
    used = {side.evidence for side in sides}
    return next(each for each in (Evidence.LAWFUL_RUNS, Evidence.OP_BY_OP, Evidence.ENVELOPE) if each in used)


def with_rounding(
    prepared: Prepared,
    verdict: Verdict,
    own: tuple[Sequence[Array], Assessment],
    other: tuple[Sequence[Array], Assessment],
    name: str,
) -> Verdict:
    """`verdict` compares the two sides plainly. If rounding is allowed, what it explains passes."""
    if verdict.status is not Status.DIFFERS or not prepared.allows_rounding:
        return described(verdict, own[1], other[1], name)
    own = own[0], _only_where_sharp(own, other)
    verdict = replace(
        described(verdict, own[1], other[1], name), hint=own[1].hint or other[1].hint or verdict.hint
    )
    assert verdict.rounding_detail is not None
    if verdict.rounding is Rounding.BEYOND and (faults := verdict.rounding_detail.ops):
        message = f"{verdict.message}: {faults[0].name} on {faults[0].backend} is beyond rounding"
        return replace(verdict, message=message)
    if not (own[1].beyond and other[1].beyond):
        return replace(verdict, status=Status.UNKNOWN) if verdict.rounding is Rounding.UNKNOWN else verdict
    outputs = tuple(
        output if output.passed else _with_rounding(output, own, other, prepared.tolerance(output.index))
        for output in verdict.outputs
    )
    verdict = replace(verdict, outputs=outputs)
    if all(output.passed for output in outputs):
        return _passed(prepared, verdict, own[0])
    return _failed(verdict)


def _only_where_sharp(
    own: tuple[Sequence[Array], Assessment], other: tuple[Sequence[Array], Assessment]
) -> Assessment:
    """The first side's, with each unequal element unknown of which the envelope proves too little."""
    found = own[1]
    for at, (mine, theirs) in enumerate(zip(found.standings, other[1].standings, strict=False)):
        doubted = np.asarray(mine.unproved(theirs))
        if (
            doubted.any()
            and found.beyond
            and (doubted := doubted & mismatch_mask(own[0][at], other[0][at], ANY_NAN)).any()
        ):
            found = replace(
                found, unknown=(*found.unknown[:at], found.unknown[at] | doubted, *found.unknown[at + 1 :])
            )
            if found.rounding is Rounding.WITHIN:
                reason = ONE_SIDED if mine.is_one_sided or theirs.is_one_sided else TOO_WIDE
                index = tuple(map(int, np.unravel_index(doubted.argmax(), doubted.shape)))
                found = replace(found, rounding=Rounding.UNKNOWN, reason=reason, output=at, index=index)
    return found


def _passed(prepared: Prepared, verdict: Verdict, actual: Sequence[Array]) -> Verdict:
    message = (
        f"rounding explains {counted(sum(output.tolerated for output in verdict.outputs), 'unequal element')}"
    )
    with_nan = [
        output.label for output in verdict.outputs if (actual[output.index] != actual[output.index]).any()
    ]
    if with_nan:
        others = f" (and in {counted(len(with_nan) - 1, 'more output')})" * (len(with_nan) > 1)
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
    more = f" (and {counted(len(failing) - 1, 'more output')})" * (len(failing) > 1)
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


def _with_rounding(
    output: OutputComparison,
    own: tuple[Sequence[Array], Assessment],
    other: tuple[Sequence[Array], Assessment],
    tolerance: Tolerance,
) -> OutputComparison:
    at = output.index
    actual, expected = own[0][at], other[0][at]
    unequal = mismatch_mask(actual, expected)
    plainly = unequal & mismatch_mask(actual, expected, tolerance | ANY_NAN)
    beyond = own[1].beyond[at] | other[1].beyond[at]
    doubtful = beyond | own[1].unknown[at] | other[1].unknown[at]
    if not (own[1].rounds[at] or other[1].rounds[at]):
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
