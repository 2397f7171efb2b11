"""Is a result as near to lawful runs of its program as they are to each other?

This test still works where rounding moves an output so far that its envelope says little.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from xladiff.base import Array, element_of
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance, strided_sample


def small_sample(array: Array) -> Array:
    """The sample that is kept of a run, for comparison with later runs."""
    return strided_sample(array, 1 << 12)


def is_among(found: Array, runs: Sequence[Array]) -> bool:
    """`found` may have a NaN or an infinity only where some run has it, and must have it where all do."""
    if len(runs) < 2:
        return False
    is_float = element_of(found.dtype).is_inexact
    with np.errstate(all="ignore"):
        found, *runs = (widen(array).reshape(-1) for array in (found, *runs))
        is_nonfinite = ~np.isfinite(runs)
        if is_nonfinite.any() or not np.isfinite(found).all():
            is_shared = np.any([distance(found, run) == 0 for run in runs], axis=0)
            if ((~np.isfinite(found) | is_nonfinite.all(axis=0)) & ~is_shared).any():
                return False
            found, *runs = (array[~is_nonfinite.any(axis=0)] for array in (found, *runs))
        nearest = np.min([_four_distances(found, run, is_float) for run in runs], axis=0)
        apart = np.max([_four_distances(*pair, is_float) for pair in combinations(runs, 2)], axis=0)
    return bool((nearest <= np.array(CALIBRATION.lawful_run_margins) * apart).all())


def _four_distances(one: Array, other: Array, is_float: bool) -> Array:
    """The norm of the gaps, the largest gap, the norm once both are sorted, and a typical relative gap.

    Runs of a chaotic program may be as far apart as from a wrong result, but their sorted values are close.
    """
    gaps = np.abs(one - other) if is_float else (one != other).astype(float)
    one, other, relative = map(small_sample, (one, other, gaps))
    if is_float:
        relative = np.nan_to_num(relative / (np.abs(one) + np.abs(other)))
    norms = [
        np.linalg.norm(gaps),
        gaps.max(initial=0),
        np.linalg.norm(np.sort(one) - np.sort(other)),
        np.quantile(relative, 0.9) if relative.size else 0,
    ]
    return np.array(norms, np.float64)
