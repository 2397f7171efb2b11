"""Assesses each side of a comparison, with the envelope or with an op-by-op audit.

If an available backend reproduces each side, it is enough that those backends' ops are lawful. Otherwise only
the values are known, and it takes a sharp (narrow) envelope to pass them.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import is_finite
from xladiff.backends import declaration_hint
from xladiff.base import ANY_NAN, Array, Rounding, mismatch_mask
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.by_audit import assess_by_audit
from xladiff.checking.rounding.by_envelope import Effort, assess
from xladiff.model import BackendSpec
from xladiff.ops import FloatModel
from xladiff.oracle import CALIBRATION, Assessment
from xladiff.runtime import Session

_NARROW_FLOATS = ("bf16", "f16", "f8", "f6", "f4")


@dataclass(frozen=True)
class Side:
    outputs: Sequence[Array]
    model: FloatModel
    # Finds an available backend that gives these outputs. Called with True, it searches the slow backends.
    find_origin: Callable[[bool], BackendSpec | None]
    is_trusted: bool = False  # it is the program's run in its own library, whose ops cannot be audited

    def only(self, asked: Collection[int]) -> list[Array | None]:
        return [array if at in asked else None for at, array in enumerate(self.outputs)]


def settle(
    session: Session, prepared: Prepared, sides: Sequence[Side], asked: Collection[int]
) -> list[Assessment]:
    """Assesses the outputs `asked` of each side, by the quickest means that gives an answer."""

    def by_envelope(effort: Effort) -> list[Assessment]:
        chosen = [(side.only(asked), side.model) for side in sides]
        return assess(session, prepared.program, prepared.inputs, chosen, effort)

    def completed(measured: list[Assessment]) -> list[Assessment]:
        return by_envelope(Effort.FULL) if any(found.is_cut_short for found in measured) else measured

    def audit_unless(is_enough: Callable[[Assessment], bool]) -> None:
        for at, origin in enumerate(origins):
            if origin is not None and at not in audits and not is_enough(measured[at]):
                audits[at] = assess_by_audit(session, prepared, origin, sides[at].outputs)

    # In a narrow type the outputs have as much noise as a fault would add, so the ops come first.
    is_narrow = any(name.startswith(_NARROW_FLOATS) for name in prepared.program.elements)
    if is_narrow:
        measured = [Assessment(Rounding.UNKNOWN, is_cut_short=True)] * len(sides)
    else:
        measured = by_envelope(Effort.FIRST_LOOK)
    if all(map(_needs_no_audit, measured)):
        return measured
    origins = [side.find_origin(False) for side in sides]
    if not all(origins):
        measured = completed(measured)
        for at, side in enumerate(sides):
            if origins[at] is None and not _needs_no_origin(measured[at]):
                origins[at] = side.find_origin(True)
    audits: dict[int, Assessment] = {}
    if all(origins):
        audit_unless(_needs_no_audit)
        is_faulty = any(audit.rounding is Rounding.BEYOND for audit in audits.values())
        is_answered = all(audit.rounding is Rounding.WITHIN or audit.hint for audit in audits.values())
        if is_faulty and not is_narrow:  # the envelope adds which elements the fault takes beyond rounding
            measured = by_envelope(Effort.UNASKED)
            return [_with_fault(found, audits.get(at)) for at, found in enumerate(measured)]
        if is_faulty or (is_answered and not _only_one_overflows(sides)):
            return [audits.get(at, found) for at, found in enumerate(measured)]
    measured = completed(measured)
    audit_unless(lambda found: found.is_sharply_within)
    return [_combined(found, audits.get(at), sides[at], origins[at]) for at, found in enumerate(measured)]


def _needs_no_origin(found: Assessment) -> bool:
    return found.rounding is Rounding.WITHIN and all(x.is_sharp or x.is_precise for x in found.proofs)


def _needs_no_audit(found: Assessment) -> bool:
    """Whether the envelope is so sharp that judging the ops would add nothing."""
    return (
        found.is_sharply_within
        and not found.needs
        and (found.sharpness or 0) <= CALIBRATION.sharp_between_compilers
    )


def _combined(
    measured: Assessment, audit: Assessment | None, side: Side, origin: BackendSpec | None
) -> Assessment:
    """The envelope's answer. An audit can add the faulty op to it, or turn an accusation into unknown."""
    if side.is_trusted:
        return _as_reproduced(measured)
    if audit is not None and audit.rounding is Rounding.BEYOND:
        return _with_fault(measured, audit)
    if audit is not None and audit.rounding is Rounding.WITHIN:
        if _is_beyond(measured) and measured.misses_finite:
            reason = f"each op on {origin} is lawful, and yet together they take it past what rounding allows"
            unknown = tuple(map(np.logical_or, measured.beyond, measured.unknown))
            return replace(
                measured, rounding=Rounding.UNKNOWN, reason=reason, beyond=audit.beyond, unknown=unknown
            )
        return _as_reproduced(measured)
    if audit is not None and audit.ops and measured.rounding is Rounding.UNKNOWN:
        return replace(measured, ops=audit.ops, hint=audit.hint) if measured.beyond else audit
    is_undeclared = measured.needs and measured.rounding is Rounding.UNKNOWN
    return (
        replace(measured, hint=declaration_hint(origin, measured.needs))
        if is_undeclared and origin
        else measured
    )


def _with_fault(measured: Assessment, audit: Assessment | None) -> Assessment:
    """The audit's answer, with the envelope's figures where the two agree."""
    if audit is None:
        return measured
    is_agreed = measured.rounding is audit.rounding and bool(measured.beyond)
    return replace(measured, ops=audit.ops) if is_agreed else audit


def _as_reproduced(found: Assessment) -> Assessment:
    return replace(found, proofs=tuple(replace(each, is_reproduced=True) for each in found.proofs))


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
