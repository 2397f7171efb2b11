"""How far rounding moves the elements of one output, as measured by runs that round differently."""

from collections.abc import Sequence

import numpy as np

from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.values.types import Array, Element
from xladiff.ops.precision import format_of, spacing, widen
from xladiff.ops.step import as_double
from xladiff.oracle.bias import is_one_sided, one_sided_share
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.envelope.ensemble import EnsembleValue
from xladiff.oracle.envelope.noise import NoiseSettings
from xladiff.oracle.nearness import sampled

_SAMPLE = 1 << 14


def distance(found: Array, precise: Array) -> Array:
    """0 between equal infinities and between NaNs, and infinite between those and anything else."""
    gap = np.asarray(np.abs(widen(found) - widen(precise)))
    if np.isfinite(gap.sum()):
        return gap
    if found.dtype.kind == "c" and precise.dtype.kind == "c":
        return np.asarray(np.hypot(distance(found.real, precise.real), distance(found.imag, precise.imag)))
    found, precise = widen(found), widen(precise)
    is_same = (found == precise) | (np.isnan(found) & np.isnan(precise))
    return np.where(np.isfinite(gap), gap, np.where(is_same, 0, np.inf))


class Spread:
    def __init__(self, cell: EnsembleValue, element: Element) -> None:
        self.element, self.labels = element, cell.labels
        self.precise = cell.precise
        if element.part.name == "f64":  # its squares need the range
            self.precise = self.precise.astype(np.result_type(self.precise, np.longdouble))
        self.open = np.broadcast_to(cell.mask != 0, self.precise.shape)
        self._residue = CALIBRATION.zero_below[{64: 0, 32: 1}.get(element.part.bits, 2)]
        self.rounds = False  # whether any op on the way to the output does
        self.strict: list[Array] = []
        self.samples: list[Array] = []  # of the first runs
        self._squares: Array = np.zeros(())
        self._count, self._largest_norm = 0, 0.0
        self._deviation: Array | None = None
        self.erratic: Array = np.zeros((), np.bool_)  # where rounding alone can end in a NaN or an infinity

    def add(self, cell: EnsembleValue, runs: Sequence[NoiseSettings]) -> None:
        self._count += sum(bool(run.gain) for run in runs)
        self._deviation = None
        for run, array in zip(runs, cell.others, strict=True) if cell.others else ():
            self.rounds, gap = True, self._finite_distance(array)
            if len(self.samples) <= CALIBRATION.first_runs:
                self.samples.append(as_double(sampled(array)))
            np.square(gap, out=gap)
            self._largest_norm = max(self._largest_norm, np.sqrt(gap.sum()))
            if run.gain:
                self._squares = np.add(gap, self._squares, out=gap)
            else:
                self.strict.append(array)

    def _finite_distance(self, array: Array) -> Array:
        gap = distance(array, self.precise)
        if not np.isfinite(gap.sum()):
            self.erratic = self.erratic | np.isinf(gap)
            gap = np.where(np.isinf(gap), 0, gap)
        return gap

    @property
    def variance(self) -> Array:
        """As the noisy runs measured it, with no margin."""
        return np.asarray(np.broadcast_to(self._squares, self.precise.shape) / self._count)

    @property
    def deviation(self) -> Array:
        if self._deviation is None:
            found = _pooled(np.asarray(np.sqrt(self.variance)), self._count)
            # Among more elements, chance alone reaches further.
            found *= max(
                1, (np.sqrt(2 * np.log(max(found.size, 1))) + CALIBRATION.headroom) / CALIBRATION.deviations
            )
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
        return np.asarray(
            np.divide(gap, CALIBRATION.deviations * self.deviation, out=gap, where=gap > 0), np.float64
        )

    def norm_ratio(self, found: Array, ignored: Array, jumps: float = 0) -> float:
        """The same for all elements together. `jumps` is how far other choices move them."""
        variances = np.square(self.deviation) if self.rounds else np.zeros(())
        if (
            not self.rounds
            or not variances.sum() >= CALIBRATION.least_elements_for_norm * variances.max(initial=0) > 0
        ):
            return 0.0
        gap = distance(found, self.precise)
        norm = np.sqrt(np.square(gap, out=gap).sum(where=np.isfinite(gap) & ~ignored))
        return float(norm / (CALIBRATION.norm_limit * np.hypot(self._largest_norm, jumps)))

    def too_wide(self, deviation: Array) -> Array:
        """The elements whose limit is too wide to mean anything, if there are enough of them to matter."""
        if not deviation.any():
            return np.zeros(deviation.shape, np.bool_)
        size = np.abs(widen(self.precise))
        is_wide = deviation > CALIBRATION.wide_deviation * np.maximum(size, self._typical_size(deviation))
        is_wide &= size > self._residue * deviation
        return np.asarray(
            is_wide & (np.count_nonzero(is_wide) > CALIBRATION.wide_share * np.count_nonzero(deviation))
        )

    def blunt(self, sharpness: float) -> Array | None:
        """The elements in which an error that matters would not show, if there are any."""
        deviation = self.deviation
        is_blunt = deviation > 0
        if sharpness <= CALIBRATION.sharp_error:
            is_blunt = CALIBRATION.deviations * deviation > self.tolerable_errors()
        if is_blunt.any():
            is_blunt &= np.abs(widen(self.precise)) > self._residue * deviation
        return np.asarray(is_blunt) if is_blunt.any() else None

    def tolerable_errors(self) -> Array:
        """For each element, the most that could hide in it with its output still counting as sharp."""
        least = max(self._typical_size(self.deviation), format_of(self.element).least_normal)
        size = np.maximum(np.abs(widen(self.precise)), least)
        return np.asarray(CALIBRATION.blunt_element * CALIBRATION.sharp_error * size)

    def is_biased(self, found: Array) -> bool:
        """Whether its errors are nearly all on one side, as those of no noisy run are."""
        return is_one_sided(found, self.precise) and not any(
            one_sided_share(each, sampled(self.precise)) >= CALIBRATION.one_sided_by_chance
            for each in self.samples
        )

    def needs_no_envelope(self, found: Array) -> Array:
        """Where it is the precise value in its type, or what rounding each op once gives."""
        is_near = distance(found, self.precise) <= 2 * spacing(widen(self.precise), self.element)
        return np.asarray(np.any([is_near, *(widen(found) == widen(array) for array in self.strict)], axis=0))

    def _typical_size(self, deviation: Array) -> float:
        """Where most elements vanish beside the others, as in a steep softmax, those others set it."""
        sizes = np.abs(widen(_sample(self.precise)))
        counts = np.isfinite(sizes) & (sizes > 0)
        if not counts.any():
            return 0.0
        mean = sizes.sum(where=counts & (_sample(deviation) > 0)) / np.count_nonzero(counts)
        return float(max(np.median(sizes[counts]), mean * 2.0 ** -format_of(self.element).digits))

    def sharpness(self, deviation: Array) -> float:
        """The relative error that a typical element could not have and still pass."""
        sizes, deviations = np.abs(widen(_sample(self.precise))), _sample(deviation)
        least = np.maximum(self._residue * deviations, format_of(self.element).least_normal)
        counts = (deviations > 0) & (sizes > least) & np.isfinite(sizes)
        return (
            float(np.median(CALIBRATION.deviations * deviations[counts] / sizes[counts]))
            if counts.any()
            else 0.0
        )


def _sample(array: Array) -> Array:
    return np.asarray(array.flat[:: array.size // _SAMPLE | 1])


def _pooled(deviation: Array, count: int) -> Array:
    """Each element's own estimate, raised towards its row's as far as the row's elements are alike."""
    if deviation.size < CALIBRATION.least_pooled_row:
        return deviation
    rows = deviation.reshape(
        -1, deviation.shape[-1] if deviation.shape[-1] >= CALIBRATION.least_pooled_row else deviation.size
    )
    is_noisy = rows > 0
    logarithms = np.log(rows, out=np.zeros_like(rows), where=is_noisy).astype(np.float32)
    members = np.maximum(is_noisy.sum(axis=1, keepdims=True), 1).astype(np.float32)
    below = (logarithms.sum(axis=1, keepdims=True) / members - logarithms) * is_noisy
    by_chance = np.float32(1 / (2 * (count - 1)))  # the variance of the logarithm of such an estimate
    likeness = by_chance / np.maximum(np.square(below).sum(axis=1, keepdims=True) / members, by_chance)
    return np.asarray(rows * np.clip(np.exp(likeness * below), 1, CALIBRATION.most_pooling)).reshape(
        deviation.shape
    )
