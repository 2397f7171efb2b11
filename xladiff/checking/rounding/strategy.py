"""One answer for each side of a comparison, from the envelope or op by op, whichever can give it.

If a backend at hand gives each side, the question is about compilers, and lawful ops settle it. Otherwise it
is about values, and only a sharp envelope can.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing.nonfinite import is_finite
from xladiff.backends.arithmetic import declaration_hint
from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN, Rounding
from xladiff.base.values.types import Array
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.by_audit import assess_by_ops
from xladiff.checking.rounding.by_envelope import Effort, assess
from xladiff.model.backend import BackendSpec
from xladiff.oracle import Assessment, FloatModel
from xladiff.oracle.calibration import CALIBRATION
from xladiff.runtime.session import Session

_NARROW_FLOATS = ("bf16", "f16", "f8", "f6", "f4")


@dataclass(frozen=True)
class Side:
    outputs: Sequence[Array]
    model: FloatModel
    # The backend at hand that gives these outputs. Its argument says whether slow ones are worth a try.
    find_maker: Callable[[bool], BackendSpec | None]
    is_trusted: bool = False  # it is the program's run in its own library, whose ops cannot be audited

    def only(self, asked: Collection[int]) -> list[Array | None]:
        return [array if at in asked else None for at, array in enumerate(self.outputs)]


def settle(
    session: Session, prepared: Prepared, sides: Sequence[Side], asked: Collection[int]
) -> list[Assessment]:
    """`asked` are the outputs in question."""

    def by_envelope(effort: Effort) -> list[Assessment]:
        chosen = [(side.only(asked), side.model) for side in sides]
        return assess(session, prepared.program, prepared.inputs, chosen, effort)

    # In a narrow type the outputs have as much noise as a fault would add, so the ops come first.
    is_narrow = any(name.startswith(_NARROW_FLOATS) for name in prepared.program.elements)
    unasked = Assessment(Rounding.UNKNOWN, is_cut_short=True)
    measured = [unasked] * len(sides) if is_narrow else by_envelope(Effort.FIRST_LOOK)
    if all(map(_suffices, measured)):
        return measured
    makers = [side.find_maker(False) for side in sides]
    if not all(makers):
        measured = by_envelope(Effort.FULL) if any(each.is_cut_short for each in measured) else measured
        makers = [
            maker or (None if _needs_no_maker(each) else side.find_maker(True))
            for maker, side, each in zip(makers, sides, measured, strict=True)
        ]
    audits: dict[int, Assessment] = {}

    def finds_a_fault(wanted: Callable[[Assessment], bool]) -> bool:
        for at, maker in enumerate(makers):
            if maker is not None and at not in audits and wanted(measured[at]):
                audits[at] = assess_by_ops(session, prepared, maker, sides[at].outputs)
        return any(each.rounding is Rounding.BEYOND for each in audits.values())

    if all(makers):
        is_faulty = finds_a_fault(lambda each: not _suffices(each))
        is_answered = all(each.rounding is Rounding.WITHIN or each.hint for each in audits.values())
        if is_faulty or (is_answered and not _only_one_overflows(sides)):
            return [audits.get(at, each) for at, each in enumerate(measured)]
    if any(each.is_cut_short for each in measured):
        measured = by_envelope(Effort.FULL)
    finds_a_fault(lambda each: not each.is_sharply_within)
    return [_combined(each, audits.get(at), sides[at], makers[at]) for at, each in enumerate(measured)]


def _needs_no_maker(found: Assessment) -> bool:
    return found.rounding is Rounding.WITHIN and all(x.is_sharp or x.is_precise for x in found.standings)


def _suffices(found: Assessment) -> bool:
    """Whether the envelope is so sharp that judging the ops would add nothing."""
    return (
        found.is_sharply_within
        and not found.needs
        and (found.sharpness or 0) <= CALIBRATION.sharp_between_compilers
    )


def _combined(
    measured: Assessment, audit: Assessment | None, side: Side, maker: BackendSpec | None
) -> Assessment:
    """Where lawful ops cannot settle it, they still name a fault, and keep the envelope from accusing."""
    if side.is_trusted:
        return _as_reproduced(measured)
    if audit is not None and audit.rounding is Rounding.BEYOND:
        return replace(measured, rounding=audit.rounding, ops=audit.ops) if _is_beyond(measured) else audit
    if audit is not None and audit.rounding is Rounding.WITHIN:
        if _is_beyond(measured) and measured.misses_finite:
            reason = f"each op on {maker} is lawful, and yet together they take it past what rounding allows"
            unknown = tuple(map(np.logical_or, measured.beyond, measured.unknown))
            return replace(
                measured, rounding=Rounding.UNKNOWN, reason=reason, beyond=audit.beyond, unknown=unknown
            )
        return _as_reproduced(measured)
    if audit is not None and audit.ops and measured.rounding is Rounding.UNKNOWN:
        return replace(measured, ops=audit.ops, hint=audit.hint) if measured.beyond else audit
    coarser = (
        each for each in side.model.with_coarser_factors() if each.undeclared_reason == measured.reason
    )
    return replace(measured, hint=next((declaration_hint(maker, each) for each in coarser if maker), ""))


def _as_reproduced(found: Assessment) -> Assessment:
    return replace(found, standings=tuple(replace(each, is_reproduced=True) for each in found.standings))


def _is_beyond(found: Assessment) -> bool:
    return found.rounding is Rounding.BEYOND and bool(found.beyond)


def _only_one_overflows(sides: Sequence[Side]) -> bool:
    """A NaN or an infinity on one side alone is more than rounding, however lawful each op is."""
    return any(
        mismatch_mask(one, other, ANY_NAN)[~(np.isfinite(one) & np.isfinite(other))].any()
        for side in sides[1:]
        for one, other in zip(sides[0].outputs, side.outputs, strict=True)
        if not (is_finite(one) and is_finite(other))
    )
