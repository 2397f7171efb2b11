"""Is a result as near to lawful runs of its program as they are to each other?

This is what can still be asked where rounding moves an output so far that its envelope says little.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from xladiff.base.values.types import Array, element_of
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION

_SAMPLE = 1 << 12


def sampled(array: Array) -> Array:
    """The same few elements of any array of this size."""
    return np.asarray(array.flat[:: array.size // _SAMPLE | 1])


def is_among(found: Array, runs: Sequence[Array]) -> bool:
    """It may have a NaN or an infinity only where a run has one, and must have it where all do."""
    if len(runs) < 2:
        return False
    is_float = element_of(found.dtype).is_inexact
    with np.errstate(all="ignore"):
        found, *runs = (widen(each).reshape(-1) for each in (found, *runs))
        is_odd = np.array([~np.isfinite(each) for each in runs])
        if is_odd.any() or not np.isfinite(found).all():
            is_shared = np.any(
                [(found == each) | (np.isnan(found) & np.isnan(each)) for each in runs], axis=0
            )
            if ((~np.isfinite(found) | is_odd.all(axis=0)) & ~is_shared).any():
                return False
            found, *runs = (each[~is_odd.any(axis=0)] for each in (found, *runs))
        nearest = np.min([_distances(found, each, is_float) for each in runs], axis=0)
        apart = np.max([_distances(*pair, is_float) for pair in combinations(runs, 2)], axis=0)
    return bool((nearest <= np.array(CALIBRATION.lawful_run_margins) * apart).all())


def _distances(one: Array, other: Array, is_float: bool) -> Array:
    """Of all elements together, of the worst, of the values in sorted order, and relative to each element.

    Runs of a chaotic program are as far apart as a wrong result is, but their values are distributed alike.
    """
    gaps = np.abs(one - other) if is_float else (one != other).astype(float)
    one, other = sampled(one), sampled(other)
    relative = np.nan_to_num(sampled(gaps) / (np.abs(one) + np.abs(other))) if is_float else sampled(gaps)
    ordered = np.sort(one) - np.sort(other)
    norms = [
        np.linalg.norm(gaps),
        gaps.max(initial=0),
        np.linalg.norm(ordered),
        np.quantile(relative, 0.9) if relative.size else 0,
    ]
    return np.array(norms, np.float64)
