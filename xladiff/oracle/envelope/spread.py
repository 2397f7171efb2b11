"""How far rounding moves the elements of one output, as measured by runs that round differently."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array, Element, mismatch_mask
from xladiff.ops import as_double, format_of, spacing, widen
from xladiff.oracle.bias import is_one_sided, one_sided_share
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance, strided_sample
from xladiff.oracle.envelope.ensemble import EnsembleValue
from xladiff.oracle.envelope.noise import NoiseSettings
from xladiff.oracle.nearness import small_sample


class Spread:
    def __init__(self, output: EnsembleValue, element: Element) -> None:
        self.element, self.labels = element, output.labels
        self.precise = output.precise
        if element.part.name == "f64":  # the squares of its errors need a wider range
            self.precise = self.precise.astype(np.result_type(self.precise, np.longdouble))
        self.open = np.broadcast_to(output.mask != 0, self.precise.shape)
        self._zero_below = CALIBRATION.zero_below[{64: 0, 32: 1}.get(element.part.bits, 2)]
        self.rounds = False  # whether any op on the way to the output rounds
        self.strict: list[Array] = []  # the output in each run that rounds and adds no noise
        self.samples: list[Array] = []  # a few elements of the output in each of the first runs
        self._squares: Array = np.zeros(())
        self._count, self._largest_norm = 0, 0.0
        self._deviation: Array | None = None
        self.may_be_nonfinite: Array = np.zeros((), np.bool_)  # where some noisy run gave a NaN or inf

    def add(self, output: EnsembleValue, runs: Sequence[NoiseSettings]) -> None:
        self._count += sum(bool(run.gain) for run in runs)
        self._deviation = None
        for run, array in zip(runs, output.noisy or (), strict=False):
            self.rounds, gap = True, self._finite_distance(array)
            if len(self.samples) <= CALIBRATION.first_runs:
                self.samples.append(as_double(small_sample(array)))
            np.square(gap, out=gap)
            self._largest_norm = max(self._largest_norm, np.sqrt(gap.sum()))
            if run.gain:
                self._squares = np.add(gap, self._squares, out=gap)
            else:
                self.strict.append(array)

    def _finite_distance(self, array: Array) -> Array:
        gap = distance(array, self.precise)
        if not np.isfinite(gap.sum()):
            self.may_be_nonfinite = self.may_be_nonfinite | np.isinf(gap)
            gap = np.where(np.isinf(gap), 0, gap)
        return gap

    @property
    def variance(self) -> Array:
        """The variance of each element over the noisy runs, with no margin."""
        return np.asarray(np.broadcast_to(self._squares, self.precise.shape) / self._count)

    @property
    def deviation(self) -> Array:
        """The standard deviation of each element, with margins for how few runs measured it."""
        if self._deviation is None:
            found = _pooled(np.asarray(np.sqrt(self.variance)), self._count)
            # The more elements there are, the larger the worst error that chance alone gives.
            reach = np.sqrt(2 * np.log(max(found.size, 1))) + CALIBRATION.headroom
            found *= max(1, reach / CALIBRATION.deviations)
            # Roundings of equal values all go one way, which noise does not show.
            for array in self.strict:
                found = np.maximum(found, self._finite_distance(array) * (2 / CALIBRATION.deviations))
            self._deviation = np.asarray(found)
        return self._deviation

    def ratios(self, found: Array) -> Array:
        """Each element's error over its limit."""
        if not self.element.is_inexact:
            return np.where(mismatch_mask(self.precise, found), np.inf, 0.0)
        gap = distance(found, self.precise)
        limit = CALIBRATION.deviations * self.deviation
        return np.asarray(np.divide(gap, limit, out=gap, where=gap > 0), np.float64)

    def norm_ratio(self, found: Array, ignored: Array, jumps: float) -> float:
        """The norm of all errors over its limit, which grows by `jumps`: how far tipped choices move them."""
        variances = np.square(self.deviation) if self.rounds else np.zeros(())
        if not variances.sum() >= CALIBRATION.least_elements_for_norm * variances.max(initial=0) > 0:
            return 0.0  # a few elements make up the norm, so it says no more than they do
        gap = distance(found, self.precise)
        norm = np.sqrt(np.square(gap, out=gap).sum(where=np.isfinite(gap) & ~ignored))
        return float(norm / (CALIBRATION.norm_limit * np.hypot(self._largest_norm, jumps)))

    def too_wide(self, deviation: Array) -> Array:
        """The elements whose limit is too wide to mean anything, if there are enough of them to matter."""
        if not deviation.any():
            return np.zeros(deviation.shape, np.bool_)
        size = np.abs(widen(self.precise))
        is_wide = deviation > CALIBRATION.wide_deviation * np.maximum(size, self._typical_size(deviation))
        is_wide &= size > self._zero_below * deviation
        are_many = np.count_nonzero(is_wide) > CALIBRATION.wide_share * np.count_nonzero(deviation)
        return np.asarray(is_wide & are_many)

    def blunt(self, sharpness: float) -> Array | None:
        """The elements in which an error that matters would not show, if there are any."""
        deviation = self.deviation
        is_blunt = deviation > 0
        if sharpness <= CALIBRATION.sharp_error:
            is_blunt = CALIBRATION.deviations * deviation > self.tolerable_errors()
        if is_blunt.any():
            is_blunt &= np.abs(widen(self.precise)) > self._zero_below * deviation
        return np.asarray(is_blunt) if is_blunt.any() else None

    def tolerable_errors(self) -> Array:
        """For each element, the largest error that may go unnoticed while the output counts as sharp."""
        least = max(self._typical_size(self.deviation), format_of(self.element).least_normal)
        size = np.maximum(np.abs(widen(self.precise)), least)
        return np.asarray(CALIBRATION.blunt_element * CALIBRATION.sharp_error * size)

    def is_biased(self, found: Array) -> bool:
        """Whether nearly all errors of `found` are on one side, though no noisy run comes near that."""
        return is_one_sided(found, self.precise) and not any(
            one_sided_share(sample, small_sample(self.precise)) >= CALIBRATION.one_sided_by_chance
            for sample in self.samples
        )

    def needs_no_envelope(self, found: Array) -> Array:
        """The elements that are within two ULP of the precise value, or equal to those of a strict run."""
        is_near = distance(found, self.precise) <= 2 * spacing(widen(self.precise), self.element)
        return np.asarray(np.any([is_near, *(widen(found) == widen(array) for array in self.strict)], axis=0))

    def _typical_size(self, deviation: Array) -> float:
        """The median size, unless most elements are negligible beside the mean, as in a steep softmax."""
        sizes = np.abs(widen(strided_sample(self.precise)))
        counts = np.isfinite(sizes) & (sizes > 0)
        if not counts.any():
            return 0.0
        mean = sizes.sum(where=counts & (strided_sample(deviation) > 0)) / np.count_nonzero(counts)
        return float(max(np.median(sizes[counts]), mean * 2.0 ** -format_of(self.element).digits))

    def sharpness(self, deviation: Array) -> float:
        """The smallest relative error that would make a typical element fail."""
        sizes, deviations = np.abs(widen(strided_sample(self.precise))), strided_sample(deviation)
        least = np.maximum(self._zero_below * deviations, format_of(self.element).least_normal)
        counts = (deviations > 0) & (sizes > least) & np.isfinite(sizes)
        if not counts.any():
            return 0.0
        return float(np.median(CALIBRATION.deviations * deviations[counts] / sizes[counts]))


def _pooled(deviation: Array, count: int) -> Array:
    """Raises each deviation towards the mean of its row, as far as the row varies only by chance."""
    if deviation.size < CALIBRATION.least_pooled_row:
        return deviation
    has_long_rows = deviation.shape[-1] >= CALIBRATION.least_pooled_row
    rows = deviation.reshape(-1, deviation.shape[-1] if has_long_rows else deviation.size)
    is_noisy = rows > 0
    logarithms = np.log(rows, out=np.zeros_like(rows), where=is_noisy).astype(np.float32)
    members = np.maximum(is_noisy.sum(axis=1, keepdims=True), 1).astype(np.float32)
    below = (logarithms.sum(axis=1, keepdims=True) / members - logarithms) * is_noisy
    by_chance = np.float32(1 / (2 * (count - 1)))  # the variance of the logarithm of such an estimate
    likeness = by_chance / np.maximum(np.square(below).sum(axis=1, keepdims=True) / members, by_chance)
    factors = np.clip(np.exp(likeness * below), 1, CALIBRATION.most_pooling)
    return np.asarray(rows * factors).reshape(deviation.shape)
