"""Whether two runs of nondeterministic code are further apart than its runs usually are.

A GPU adds in the order in which its threads arrive, and chooses kernels by timing them. Nothing has changed
between such runs, so no reference is needed: replays of the same code show how far apart they may be.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from xladiff.base import Array, element_of
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance

Outputs = Sequence[Array]


def is_usual_variation(
    actual: Outputs,
    expected: Outputs,
    unequal: Collection[int],
    unit: float,
    replay: Callable[[], Sequence[Outputs]],
) -> bool:
    """`unit` is the coarsest rounding that may vary. `replay` is called only if that is not enough."""
    most_outliers = CALIBRATION.variation_outlier_share * sum(array.size for array in expected)
    margin = CALIBRATION.variation_margin
    far = [at for at in unequal if not _gap(actual[at], expected[at]) <= margin * unit * _norm(expected[at])]
    if _outliers([(actual[at], expected[at]) for at in far], unit) <= most_outliers:
        return True
    replays = replay()
    far = [at for at in far if not _gap(actual[at], expected[at]) <= margin * _largest_gap(replays, at)]
    return _outliers([(actual[at], expected[at]) for at in far], unit) <= most_outliers


def _largest_gap(replays: Sequence[Outputs], at: int) -> float:
    gaps = (_gap(one[at], other[at]) for one, other in itertools.combinations(replays, 2))
    return max(filter(math.isfinite, gaps), default=0.0)


def _outliers(pairs: Iterable[tuple[Array, Array]], unit: float) -> float:
    """How many elements are far apart. A NaN, or a small output such as a loss, counts as infinitely many."""
    count = 0.0
    for actual, expected in pairs:
        if expected.size < CALIBRATION.least_elements_for_outliers or not math.isfinite(
            _gap(actual, expected)
        ):
            return math.inf
        limit = CALIBRATION.variation_margin * unit * _norm(expected) / math.sqrt(expected.size)
        with np.errstate(all="ignore"):
            count += np.count_nonzero(distance(actual, expected) > limit)
    return count


def _norm(array: Array) -> float:
    """The norm of the finite elements. That of integers counts as 0, since they are not rounded."""
    if not element_of(array.dtype).is_inexact:
        return 0.0
    values = widen(array)
    return float(np.linalg.norm(values[np.isfinite(values)]))


def _gap(one: Array, other: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.linalg.norm(distance(one, other).reshape(-1)))
