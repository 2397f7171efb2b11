"""A second look at the elements of an output that are past their limit.

A comparison of two nearly equal floats can go either way, and so move an output far more than rounding does.
A tipped run decides such comparisons from its own noisy values, with the noise amplified. That shows the
values that such an element can take.
"""

import numpy as np

from xladiff.base import Array, mismatch_mask
from xladiff.ops import widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance
from xladiff.oracle.envelope.ensemble import EnsembleValue
from xladiff.oracle.envelope.noise import NoiseSettings
from xladiff.oracle.envelope.spread import Spread


class TippedRuns:
    """The tipped runs of one output. Arrays have one entry per failing element, unless noted otherwise."""

    def __init__(self, spread: Spread, found: Array, failing: Array) -> None:
        self._spread, self._failing = spread, failing
        self._found, self._precise = found[failing], spread.precise[failing]
        self._deviation = spread.deviation[failing]
        self._limit = CALIBRATION.deviations * self._deviation
        self._is_sharp = ~spread.too_wide(spread.deviation)[failing]
        self._is_matched = np.zeros(self._found.shape, np.bool_)
        self._is_doubtful = (spread.may_be_nonfinite | spread.open)[failing]
        self._values: list[Array] = []  # one array for each run: the precise values, given its choices
        self._errors_by_seed: dict[int, Array] = {}
        # The part of an error that opposite noise does not reverse, as in a square near zero.
        self._nonlinear = np.zeros(self._found.shape)
        self._squared_jumps: Array = np.zeros(failing.shape)  # for all elements of the output
        self.largest_jump = 0.0  # the norm over all elements, in the run that moved them most
        self.depends_on_overflow = False

    def add(self, output: EnsembleValue, noise: NoiseSettings) -> None:
        """`output` is from a run with that noise, whose choices the precise run has followed."""
        precise, noisy = output.precise[self._failing], output.of(0)[self._failing]
        self._values.append(precise)
        if not self._spread.element.is_inexact:
            self._is_matched |= ~mismatch_mask(precise, self._found)
            return
        is_finite, is_equal = np.isfinite(widen(self._found)), distance(self._found, noisy) == 0
        self._is_matched |= (distance(self._found, precise) <= self._limit) & self._is_sharp
        self._is_matched |= is_equal & is_finite & (not noise.gain)
        self._is_doubtful |= is_equal & ~is_finite
        error = np.nan_to_num(widen(noisy) - widen(precise), posinf=0, neginf=0)
        if noise.gain < 0 and noise.seed in self._errors_by_seed:
            unreversed = np.abs(error + self._errors_by_seed.pop(noise.seed)) / 2
            by_chance = CALIBRATION.linear_deviations * self._deviation
            self._nonlinear = np.maximum(self._nonlinear, unreversed - by_chance)
        elif noise.gain:
            self._errors_by_seed = {noise.seed: error}
        jumps = np.nan_to_num(distance(output.precise, self._spread.precise), posinf=0)
        squares = np.square(jumps) / max(1, abs(noise.gain))  # more noise flips more choices, in proportion
        self._squared_jumps = self._squared_jumps + squares
        self.largest_jump = max(self.largest_jump, np.sqrt(squares.sum()))

    def add_without_overflow(self, output: EnsembleValue) -> None:
        """`output` is from a run in which no type overflows. An element that this moves gets no verdict."""
        precise = output.precise[self._failing]
        if self._spread.element.is_inexact:
            moves = ~(distance(precise, self._precise) <= self._limit)
        else:
            moves = mismatch_mask(precise, self._precise)
        self._is_doubtful |= moves
        self.depends_on_overflow = bool((moves & ~self._is_matched).any())

    def outcome(self) -> tuple[Array, Array, Array]:
        """For the whole output: the elements that are beyond, those that are unknown, and the deviations."""
        jumps = np.reshape([distance(run, self._precise) for run in self._values], (len(self._values), -1))
        largest = np.nan_to_num(jumps, posinf=0).max(axis=0, initial=0)
        distinct = 1 + np.count_nonzero(np.diff(np.sort(jumps, axis=0), axis=0) > self._deviation, axis=0)
        error, deviation = distance(self._found, self._precise), self._spread.deviation
        if self._spread.element.is_inexact:
            deviation = np.asarray(np.hypot(deviation, np.sqrt(self._squared_jumps / len(self._values))))
            with_jumps = np.maximum(CALIBRATION.deviations * deviation[self._failing], self._limit + largest)
            limit = np.where(distinct > CALIBRATION.most_alternative_values, with_jumps, self._limit)
            widest = np.maximum(deviation, self._in_output(self._nonlinear) / CALIBRATION.deviations)
            is_covered = error <= limit + 2 * self._nonlinear
            passes = is_covered & ~self._spread.too_wide(widest)[self._failing]
            is_doubtful = is_covered | (error <= self._limit + 2 * largest) | np.isinf(jumps).any(axis=0)
        else:
            # A count of many close comparisons takes every value in its range.
            is_doubtful = distinct > 2
            passes = is_doubtful & (largest <= 2 * distinct) & (error <= largest + 1)
        fails, is_doubtful = ~(passes | self._is_matched), is_doubtful | self._is_doubtful
        return self._in_output(fails & ~is_doubtful), self._in_output(fails & is_doubtful), deviation

    def _in_output(self, values: Array) -> Array:
        whole = np.zeros(self._failing.shape, values.dtype)
        whole[self._failing] = values
        return whole
