"""Rounding to nearest errs in both directions. An error that is always on one side is something else."""

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION

_SAMPLE = 1 << 14


def one_sided_share(found: Array, precise: Array) -> float:
    """The largest share of the errors that go one way: up, down, towards zero, or away from it.

    It is 0 where there are too few errors to tell. Equal precise values count once, as they round alike.
    """
    if precise.dtype.kind == "c" or precise.size < CALIBRATION.least_errors_for_bias:
        return 0.0
    step = precise.size // _SAMPLE | 1
    values, first = np.unique(widen(precise.flat[::step]), return_index=True)
    errors = widen(found.flat[::step])[first] - values
    counted = np.isfinite(errors) & (errors != 0) & (values != 0)
    if np.count_nonzero(counted) < CALIBRATION.least_errors_for_bias:
        return 0.0
    signs = np.sign(errors[counted])
    return float(1 + max(abs(signs.mean()), abs((signs * np.sign(values[counted])).mean()))) / 2


def is_one_sided(found: Array, precise: Array) -> bool:
    return one_sided_share(found, precise) >= CALIBRATION.one_sided_share
