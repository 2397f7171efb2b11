"""Detecting errors that are nearly all on one side, which rounding to nearest does not cause."""

import numpy as np

from xladiff.base import Array
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import strided_sample


def one_sided_share(found: Array, precise: Array) -> float:
    """The largest share of the errors that go one way: up, down, towards zero, or away from it.

    It is 0 where there are too few errors to tell. Equal precise values round alike, so they count once.
    """
    if precise.dtype.kind == "c":
        return 0.0
    values, first = np.unique(widen(strided_sample(precise)), return_index=True)
    errors = widen(strided_sample(found))[first] - values
    counted = np.isfinite(errors) & (errors != 0) & (values != 0)
    if np.count_nonzero(counted) < CALIBRATION.least_errors_for_bias:
        return 0.0
    upward = np.sign(errors[counted])
    outward = upward * np.sign(values[counted])
    return float(1 + max(abs(upward.mean()), abs(outward.mean()))) / 2


def is_one_sided(found: Array, precise: Array) -> bool:
    return one_sided_share(found, precise) >= CALIBRATION.one_sided_share
