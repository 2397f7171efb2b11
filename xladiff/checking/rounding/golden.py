"""Whether rounding explains how a backend's outputs differ from the golden."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from xladiff.backends import profile_of
from xladiff.base import Array, BadInput, Rounding, Unsupported
from xladiff.checking.preparing import Prepared
from xladiff.checking.rounding.by_audit import assess_by_audit
from xladiff.checking.rounding.by_envelope import Effort, assess
from xladiff.checking.rounding.golden_origin import gives, origin_of_golden
from xladiff.checking.rounding.strategy import Side, settle
from xladiff.checking.rounding.verdicts import Assessed, described, is_comparable, with_rounding
from xladiff.checking.witnesses import witnesses_of
from xladiff.model import BackendSpec, Status, Verdict
from xladiff.ops import FloatModel
from xladiff.runtime import Session, float_model, model_of_run

GOLDEN = "the golden"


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

    def origin(slow: bool) -> BackendSpec | None:
        return backend if is_own_run or gives(session, prepared, backend, actual) else None

    model = float_model(session, backend, prepared.program)
    sides = [Side(actual, model, origin), golden_side(session, prepared, model, backend)]
    unequal = {output.index for output in verdict.outputs if output.mismatches or output.tolerated}
    if prepared.allows_rounding:
        own, golden = settle(session, prepared, sides, unequal)
    else:
        asked = [(side.only(unequal), side.model) for side in sides]
        own, golden = assess(session, prepared.program, prepared.inputs, asked, Effort.FULL)
    name = str(prepared.golden_from or GOLDEN)
    return with_rounding(prepared, verdict, Assessed(actual, own), Assessed(prepared.expected, golden), name)


def golden_model(prepared: Prepared, otherwise: FloatModel) -> FloatModel:
    """The arithmetic of the backend that the golden was recorded from, if the case names one."""
    if witness := next(witnesses_of(prepared.case), None):
        with contextlib.suppress(BadInput):
            declared = (
                profile_of(witness.backend).arithmetic if witness.arithmetic is None else witness.arithmetic
            )
            return model_of_run(declared, witness.backend, prepared.program)
    return replace(otherwise, partial_sums=prepared.program.devices)


def golden_side(
    session: Session, prepared: Prepared, otherwise: FloatModel, checked: BackendSpec | None = None
) -> Side:
    assert prepared.expected is not None
    if prepared.golden_from:
        model = float_model(session, prepared.golden_from, prepared.program)
    else:
        model = golden_model(prepared, otherwise)
    witness = next(witnesses_of(prepared.case), None)
    if witness and witness.is_own_run and not prepared.golden_edited:
        return Side(prepared.expected, model, lambda _: None, is_trusted=True)
    return Side(prepared.expected, model, partial(origin_of_golden, session, prepared, checked))


def without_the_reference(
    session: Session, prepared: Prepared, backend: BackendSpec, error: Unsupported
) -> Verdict:
    """Where the reference cannot run the whole program, the backend that gives the golden is audited."""
    origin = origin_of_golden(session, prepared, backend, slow=False)
    if origin is None or prepared.expected is None:
        raise error
    found = assess_by_audit(session, prepared, origin, prepared.expected)
    if found.rounding is Rounding.UNKNOWN and not found.ops:
        raise error
    status, message = {
        Rounding.WITHIN: (Status.WITHIN_TOLERANCE, f"each op that it knows is lawful on {origin}"),
        Rounding.BEYOND: (Status.DIFFERS, f"an op on {origin} is beyond rounding"),
        Rounding.UNKNOWN: (Status.UNKNOWN, found.reason),
    }[found.rounding]
    verdict = Verdict(prepared.case.name, str(backend), status, f"{error.message}, and {message}", found.hint)
    return described(verdict, found)
