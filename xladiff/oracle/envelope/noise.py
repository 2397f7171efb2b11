"""Runs that round differently: the size of each op's error, and seeded noise of that size."""

import functools
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Element
from xladiff.ops import as_double, flushed, format_of, is_flushable, narrow, spacing, widen
from xladiff.oracle.calibration import CALIBRATION

_ROUNDING = 12**-0.5  # the deviation of a rounding, in ULP
_PERIOD = 131_071


@dataclass(frozen=True)
class NoiseSettings:
    """How one run treats each float result."""

    gain: float = 1  # of the noise; a run with the opposite gain and the same seed errs the other way
    seed: int = 0
    rounds: bool = False  # to the result's type, after the noise
    flushes: bool = False
    skipped_sites: int = 0  # a mask; a result under 32 bits stays unrounded if its site has one of these bits


STRICT, FLUSHING = NoiseSettings(0, rounds=True), NoiseSettings(0, rounds=True, flushes=True)
# The biases of two roundings may cancel in the strict run, and show when a compiler skips one of them.
# Of any two ops that are near each other, one of these runs rounds just one.
PARTLY_ROUNDING = tuple(NoiseSettings(0, rounds=True, skipped_sites=1 << bit) for bit in range(4))


@functools.cache
def _table() -> Array:
    """Random numbers with variance 1. They avoid 0, so that a few runs measure a single op well."""
    raw = np.random.PCG64(0).random_raw(_PERIOD)
    table = np.where(raw & 1, 1, -1) * (0.6 + 0.75 * (raw >> 11) / 2.0**53)
    return np.concatenate([table, table])


def _draws(shape: tuple[int, ...], size: int, seed: int, site: int) -> Array:
    """A stretch of the table. A hash of the run's seed and of the place in the run says where it starts."""
    mixed = (site * 0x9E3779B97F4A7C15 + (seed + 1) * 0xD1B54A32D192ED03) % 2**64
    start = ((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64 >> 24) % _PERIOD
    period = _table()[start : start + _PERIOD]
    return period[:size].reshape(shape) if size <= _PERIOD else np.resize(period, shape)


def deviation(precise: Array, limit: Array | None, element: Element, flushes: bool) -> Array | None:
    """For each element, the standard deviation of one op's error. None if all elements are exact."""
    format, size = format_of(element), np.abs(as_double(precise))
    rounding = spacing(size, element)
    rounding *= _ROUNDING * ~_is_representable(precise, element)
    tiny = size < format.least_normal
    if np.count_nonzero(tiny):
        # Noise may take such a value to zero, but not past it.
        is_lost = tiny if flushes and is_flushable(element) else size < spacing(size, element)
        of_subnormals = spacing(size, element) * _ROUNDING * (widen(narrow(precise, element)) != precise)
        rounding = np.where(tiny, np.where(is_lost, size / 3, of_subnormals), rounding)
    if limit is not None:
        counts = ~tiny | (limit > 16 * format.least_normal)
        rounding = np.maximum(rounding, (limit / CALIBRATION.deviations + rounding / 2) * counts)
    if not np.isfinite(size.sum() + rounding.sum()):
        rounding = np.where(np.isfinite(size) & np.isfinite(rounding), rounding, 0)
    return np.asarray(rounding) if np.count_nonzero(rounding) else None


def _is_representable(precise: Array, element: Element) -> Array:
    if precise.dtype.kind == "c":
        return np.asarray(
            _is_representable(precise.real, element.part) & _is_representable(precise.imag, element.part)
        )
    if element.bits == 64:
        return np.asarray(precise.astype(np.float64) == precise)
    lost_bits = np.uint64((1 << 53 - format_of(element).digits) - 1)
    return np.asarray(as_double(precise).view(np.uint64) & lost_bits == 0)


def overflowed(wide: Array, element: Element) -> Array:
    """Rounds only the values past the type's range. Returns the same array if there are none."""
    if wide.dtype == element.dtype or not wide.size:
        return wide
    greatest = format_of(element).greatest
    if wide.dtype.kind != "c" and -greatest <= wide.min() and wide.max() <= greatest:
        return wide
    is_past = np.isfinite(wide) & (np.abs(wide) > greatest)
    return np.where(is_past, widen(narrow(wide, element)), wide) if is_past.any() else wide


def perturbed(wide: Array, size: Array | None, element: Element, run: NoiseSettings, site: int) -> Array:
    """An op's result as that run has it. `size` is the deviation of the noise to add."""
    if size is not None and run.gain:
        noise = size * _draws(wide.shape, wide.size, run.seed, 2 * site)
        if element.kind == "complex":
            noise = noise + 1j * size * _draws(wide.shape, wide.size, run.seed, 2 * site + 1)
        wide = widen(wide).astype(np.result_type(wide, np.longdouble)) if element.part.bits == 64 else wide
        noise = np.asarray(noise if run.gain == 1 else noise * run.gain)
        wide = np.add(wide, noise, out=noise) if noise.dtype == wide.dtype else np.asarray(wide + noise)
    if run.rounds and not (site & run.skipped_sites and element.bits < 32):
        wide = narrow(wide, element) if wide.dtype != element.dtype else wide
    return flushed(wide, element) if run.flushes else wide
