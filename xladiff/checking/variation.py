"""A captured call that need not give the same bits twice, run again by the compiler that made it.

A GPU adds in the order in which its threads arrive, and chooses kernels by timing them. Nothing has changed
between such runs, so the only question is whether they are further apart than runs of it usually are.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.compare.tolerance import ROUNDING, Tolerance
from xladiff.base.errors import XladiffError
from xladiff.base.values.types import Array
from xladiff.checking.preparing import Prepared
from xladiff.model.backend import BackendSpec
from xladiff.model.verdict import Status, Verdict
from xladiff.runtime.session import Session

_REPLAYS = 4
# Two runs may be this many times as far apart as any two replays, or as one rounding of every element.
_MARGIN = 4
# One rounding can tip a choice, as Adam's sign of a gradient near zero. That is too rare for replays to show.
_SHARE_OF_OUTLIERS, _FEWEST_ELEMENTS = 0.01, 16


def is_free_to_vary(session: Session, prepared: Prepared, backend: BackendSpec) -> bool:
    if not _unit(prepared) or prepared.case.ignore_tolerances or backend.options or backend.eager:
        return False
    identity = session.identity(backend)
    try:
        recorded = prepared.case.provenance["backends"][0]
        is_same_device = recorded["device"] in (identity.device, backend.name)  # jax calls any processor cpu
        return is_same_device and (recorded["backend"], recorded["version"]) == (
            backend.name,
            identity.version,
        )
    except (LookupError, TypeError):
        return False


def with_variation(
    session: Session, prepared: Prepared, backend: BackendSpec, actual: Sequence[Array], verdict: Verdict
) -> Verdict:
    """The verdict of a plain comparison, as a pass if the difference is usual for the call."""
    expected, unit = prepared.expected or (), _unit(prepared)
    if [(each.shape, each.dtype) for each in actual] != [(each.shape, each.dtype) for each in expected]:
        return verdict
    pairs = {
        each.index: (actual[each.index], expected[each.index]) for each in verdict.outputs if not each.passed
    }
    far = {at: pair for at, pair in pairs.items() if not _distance(*pair) <= _MARGIN * unit * _size(pair[1])}
    most_outliers = _SHARE_OF_OUTLIERS * sum(each.size for each in expected)
    if _outliers(far.values(), unit) > most_outliers:
        replays = _replays(session, prepared, backend)
        far = {at: pair for at, pair in far.items() if not _distance(*pair) <= _MARGIN * _spread(replays, at)}
        if _outliers(far.values(), unit) > most_outliers:
            return verdict
    message = "it need not give the same bits twice, and differs no more than its runs do"
    outputs = tuple(
        replace(output, mismatches=0, tolerated=output.tolerated + output.mismatches)
        for output in verdict.outputs
    )
    return replace(verdict, status=Status.WITHIN_TOLERANCE, message=message, outputs=outputs, pictures=())


def allowing_rounding(prepared: Prepared) -> Prepared:
    """Other bits are no evidence against a compiler that is free to give them."""
    tolerance = prepared.case.tolerance | Tolerance(allow=(ROUNDING,))
    return replace(prepared, case=replace(prepared.case, tolerance=tolerance))


def _unit(prepared: Prepared) -> float:
    """The coarsest rounding that may fall otherwise, as the capture noted it."""
    captured = prepared.case.provenance.get("captured")
    unit = captured.get("variation") if isinstance(captured, dict) else None
    return unit if isinstance(unit, float) and 0 < unit <= 2**-7 else 0.0


def _replays(session: Session, prepared: Prepared, backend: BackendSpec) -> list[Sequence[Array]]:
    """One of them has kernels that were not chosen by timing."""
    backends = [*[backend] * _REPLAYS, backend.with_options(*session.profile(backend).deterministic_options)]
    try:
        return [session.run(prepared.program, each, prepared.inputs).outputs for each in backends]
    except XladiffError:
        return []


def _spread(replays: Sequence[Sequence[Array]], index: int) -> float:
    distances = (_distance(one[index], other[index]) for one, other in itertools.combinations(replays, 2))
    return max(filter(math.isfinite, distances), default=0.0)


def _outliers(pairs: Iterable[tuple[Array, Array]], unit: float) -> float:
    """How many elements are far apart. No number will do for a small output, such as a loss, or for a NaN."""
    count = 0.0
    for actual, expected in pairs:
        if expected.size < _FEWEST_ELEMENTS or not math.isfinite(_distance(actual, expected)):
            return math.inf
        typical = _size(expected) / math.sqrt(expected.size)
        with np.errstate(all="ignore"):
            count += float(np.sum(abs(_widened(actual) - _widened(expected)) > _MARGIN * unit * typical))
    return count


def _widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64).reshape(-1)


def _size(array: Array) -> float:
    """Integers are not rounded."""
    if array.dtype.kind in "biu" or "int" in array.dtype.name:
        return 0.0
    values = _widened(array)
    return float(np.linalg.norm(values[np.isfinite(values)]))


def _distance(one: Array, other: Array) -> float:
    """It is not finite if only one of them has a NaN or an infinity in some place."""
    left, right = _widened(one), _widened(other)
    unequal = (left != right) & ~(np.isnan(left) & np.isnan(right))
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(left[unequal] - right[unequal]))
