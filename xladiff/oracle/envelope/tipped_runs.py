"""The elements of one output that fail, against runs that make other choices where a choice is close."""

import numpy as np

from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.values.types import Array
from xladiff.ops.precision import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.ensemble import EnsembleValue
from xladiff.oracle.envelope.noise import NoiseSettings
from xladiff.oracle.envelope.spread import Spread, distance


class Alternatives:
    def __init__(self, spread: Spread, found: Array, failing: Array) -> None:
        self._spread, self._failing = spread, failing
        self._found, self._precise = found[failing], spread.precise[failing]
        self._limit = CALIBRATION.deviations * spread.deviation[failing]
        self._error = distance(self._found, self._precise)
        self._is_sharp = ~spread.too_wide(spread.deviation)[failing]
        self._matches = np.zeros(self._found.shape, np.bool_)
        self.hangs_on_overflow = False
        self._doubts = np.broadcast_to(spread.erratic, failing.shape)[failing] | spread.open[failing]
        self._moved: dict[int, Array] = {}
        self._bend = np.zeros(
            self._found.shape
        )  # as of a square near zero, or a quotient of two small values
        self._values: list[Array] = []
        self._jumps: Array = np.zeros(failing.shape)  # their squares, weighted for the gain of each run
        self._count = 0
        self.largest_jump = 0.0  # of all elements together

    def add(self, cell: EnsembleValue, leader: NoiseSettings) -> None:
        value, led = cell.precise[self._failing], cell.of(0)[self._failing]
        self._values.append(value)
        if not self._spread.element.is_inexact:
            self._matches |= ~mismatch_mask(value, self._found)
            return
        is_finite = np.isfinite(widen(self._found))
        is_led = distance(self._found, led) == 0
        self._matches |= (distance(self._found, value) <= self._limit) & self._is_sharp
        self._matches |= is_led & is_finite & (not leader.gain)
        self._doubts = self._doubts | (is_led & ~is_finite)
        moved = np.nan_to_num(widen(led) - widen(value), posinf=0, neginf=0)
        if leader.gain < 0 and leader.seed in self._moved:
            bend = (
                np.abs(moved + self._moved.pop(leader.seed)) / 2
                - CALIBRATION.linear_deviations * self._limit / CALIBRATION.deviations
            )
            self._bend = np.maximum(self._bend, bend)
        elif leader.gain:
            self._moved = {leader.seed: moved}
        # Louder noise tips more choices, in proportion.
        jumps = np.square(np.nan_to_num(distance(cell.precise, self._spread.precise), posinf=0)) / max(
            1, abs(leader.gain)
        )
        self._jumps, self._count = self._jumps + jumps, self._count + 1
        self.largest_jump = max(self.largest_jump, np.sqrt(jumps.sum()))

    def add_unbounded(self, cell: EnsembleValue) -> None:
        """Where an overflow decides, the real numbers and the type disagree, and neither is only rounding."""
        value = cell.precise[self._failing]
        if not self._spread.element.is_inexact:
            moves = mismatch_mask(value, self._precise)
        else:
            moves = ~(distance(value, self._precise) <= self._limit)
        self._doubts, self.hangs_on_overflow = self._doubts | moves, bool((moves & ~self._matches).any())

    def outcome(self) -> tuple[Array, Array, Array]:
        """The elements that are beyond, those that cannot be judged, and the deviations with the jumps."""
        jumps = np.array([distance(value, self._precise) for value in self._values]).reshape(
            len(self._values), -1
        )
        largest = np.nan_to_num(jumps, posinf=0).max(axis=0, initial=0)
        distinct = 1 + np.count_nonzero(
            np.diff(np.sort(jumps, axis=0), axis=0) > self._limit / CALIBRATION.deviations, axis=0
        )
        deviation, passes = self._spread.deviation, self._matches
        if self._spread.element.is_inexact:
            deviation = np.asarray(np.hypot(deviation, np.sqrt(self._jumps / max(1, self._count))))
            limit = np.where(
                distinct > CALIBRATION.most_alternative_values,
                np.maximum(CALIBRATION.deviations * deviation[self._failing], self._limit + largest),
                self._limit,
            )
            is_wide = self._spread.too_wide(
                np.maximum(deviation, self._spread_out(self._bend) / CALIBRATION.deviations)
            )[self._failing]
            is_covered = self._error <= limit + 2 * self._bend
            passes = passes | (is_covered & ~is_wide)
            doubts = (
                self._doubts
                | is_covered
                | (self._error <= self._limit + 2 * largest)
                | np.isinf(jumps).any(axis=0)
            )
        else:
            # A count of many close calls takes every value in its range.
            passes = passes | ((distinct > 2) & (largest <= 2 * distinct) & (self._error <= largest + 1))
            doubts = self._doubts | (distinct > 2)
        return self._spread_out(~passes & ~doubts), self._spread_out(~passes & doubts), deviation

    def _spread_out(self, values: Array) -> Array:
        whole = np.zeros(self._failing.shape, values.dtype)
        whole[self._failing] = values
        return whole
