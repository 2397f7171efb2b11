"""Detecting an error of under one ULP that always has one sign. It shows only in a mean over elements."""

from dataclasses import dataclass

import numpy as np

from xladiff.base import Array
from xladiff.ops import format_of, spacing, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.spread import Spread

_VARIANCE_OF_ROUNDING = 1 / 12  # in ULP squared


@dataclass(frozen=True)
class MeanBias:
    ulps: float
    direction: str
    ratio: float  # of the mean error to its limit
    wrong_way: Array  # the elements that are rounded the wrong way, in that direction

    def __str__(self) -> str:
        return f"its errors average {self.ulps:.2f} ULP {self.direction}"


def mean_bias(found: Array, spread: Spread) -> MeanBias | None:
    """The largest mean error in any direction. None where too few elements are sharp enough to tell."""
    precise = widen(spread.precise)
    ulp = spacing(precise, spread.element)
    errors, variance = (widen(found) - precise) / ulp, spread.variance / np.square(ulp)
    is_sharp = (variance > 0) & (variance < CALIBRATION.sharp_element_ulps**2) & np.isfinite(errors)
    is_sharp &= np.abs(precise) >= format_of(spread.element).least_normal
    # Values with the same digits round alike, so they count once.
    _, first = np.unique(np.abs(precise / ulp)[is_sharp], return_index=True)
    if len(first) < CALIBRATION.least_errors_for_bias:
        return None
    counted = np.flatnonzero(is_sharp)[first]
    total = float(variance.flat[counted].mean())
    # The roundings before the last may be shared by many elements, and then do not average out.
    inner = max(total - _VARIANCE_OF_ROUNDING, 0) ** 0.5
    limit = CALIBRATION.least_mean_bias + CALIBRATION.shared_deviations * inner
    limit += CALIBRATION.deviations * (total / len(counted)) ** 0.5
    outward = errors * np.sign(precise)
    ways = {"away from zero": outward, "towards zero": -outward, "upwards": errors, "downwards": -errors}
    means = {name: float(signed.flat[counted].mean()) for name, signed in ways.items()}
    direction = max(means, key=means.__getitem__)
    return MeanBias(means[direction], direction, means[direction] / limit, is_sharp & (ways[direction] > 0.5))
