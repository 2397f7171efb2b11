"""Sums and products of many terms: their value, whether every order gives it, and how far one may be off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Element
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, marked
from xladiff.ops.integer_types import native, wrap
from xladiff.ops.precision import extended, format_of, is_flushable, units, widen
from xladiff.ops.step import Step, as_double, special_values

# Covers the error of adding up 64-bit integers, or logarithms, in f64.
_MARGIN = 1 + 2.0**-30
# A sequential sum errs with a deviation of 0.4 roundoffs of each partial sum. The limit is ten deviations.
_SUM_LIMIT = 4
_SAMPLE = 2048  # how many terms are sampled to estimate how often terms repeat
_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "and": np.bitwise_and,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
MONOIDS = frozenset(_UFUNCS)


@dataclass(frozen=True)
class TermGroups:
    """The terms of a reduction, grouped by the element of the result that they go into."""

    # `totals(ufunc, f)` reduces `f(term)` over each group.
    totals: Callable[[np.ufunc, Callable[[Array], Array]], Array]
    count: Array | int
    samples: Sequence[Array]  # the terms of a few groups
    peak: Callable[[], Array] | None = None  # the largest partial sums in the order of the terms


@dataclass(frozen=True)
class SumStatistics:
    """The properties of float sums that their error depends on."""

    count: Array | int
    norm: Array  # the root of the sum of the squares of the terms
    peak: Array  # the largest partial sum
    repetition: float  # the chance that two terms are equal, and so are rounded alike

    def limit(self, accumulator: Element, model: FloatModel, chain: int | None = None) -> Array:
        """How far each sum may be off, if at most `chain` terms are added in sequence.

        Roundings mostly cancel, so the limit is far below the worst case, but chance is unlikely to reach it.
        """
        format = format_of(accumulator)
        count = self.count if chain is None else np.minimum(self.count, chain)
        random = _SUM_LIMIT * np.sqrt(count) * np.hypot(self.norm * 0.5**0.5, self.peak * 3**-0.5)
        correlated = count * self.repetition**0.5 * self.peak / 2
        # Once terms fall below the last place of the partial sum, they are lost one after another.
        stalled = np.minimum(1, (count * format.roundoff) ** 2) * self.peak
        if model.accumulator is not None:
            # A kernel rounds such a sum once for several terms, and it stalls only if they have one sign.
            one_sided = np.minimum(self.peak / np.maximum(self.norm * np.sqrt(count), 1e-300), 1)
            random, correlated = random * 0.5**0.5, correlated * one_sided / 4
            stalled = np.minimum(1, (count / 4 * format.roundoff) ** 2) * self.peak * one_sided
        underflow = count * _underflow(accumulator, model) * (self.norm > 0)
        return np.asarray(format.roundoff * (random + correlated) + stalled + underflow)

    def may_overflow(self, accumulator: Element, total: Array, magnitude: Callable[[], Array]) -> Array:
        """Where a likely order overflows, and the total does not or may meet an overflow of the other sign.

        `magnitude` gives the sum of the terms' magnitudes.
        """
        greatest, size = format_of(accumulator).greatest, np.abs(total)
        found = np.asarray(np.maximum(self.peak, self.norm) > greatest)
        return found & ((size <= greatest) | (magnitude() - size > 2 * greatest)) if found.any() else found

    def limit_of_parts(self, element: Element, model: FloatModel) -> Array | float:
        """The further error where each device rounds its part of the sum to `element`."""
        if model.partial_sums == 1:
            return 0.0
        return SumStatistics(model.partial_sums + 1, self.norm, self.peak, 0).limit(element, model)


def _underflow(element: Element, model: FloatModel) -> float:
    """The most that one result loses below the least normal number."""
    format = format_of(element)
    return format.least_normal * (1 if model.flushes and is_flushable(element) else format.roundoff)


def repetition(samples: Sequence[Array]) -> float:
    """The largest chance, in any sample, that two of its terms are equal and not zero."""
    chance = 0.0
    for terms in samples:
        picked = widen(terms.flat[:: max(1, terms.size // _SAMPLE) | 1])
        counts = np.unique(picked[picked != 0], return_counts=True)[1]
        chance = max(chance, float((counts * (counts - 1)).sum()) / max(picked.size, 1) ** 2)
    return chance


def magnitudes(wide: Array) -> Array:
    """The absolute values. For a complex number, the sum of those of its parts."""
    return np.asarray(np.abs(wide.real) + np.abs(wide.imag) if wide.dtype.kind == "c" else np.abs(wide))


def integer_overflow(gains: Array, losses: Array, element: Element) -> Mask:
    """Where a partial sum may wrap, given the sums of the positive terms and of the negative ones."""
    low, high = element.limits
    margin = _MARGIN if element.bits == 64 else 1
    return marked(SpecFreedom.WRAPPING, (gains * margin > high) | (losses * margin > -low))


def is_exact_sum(magnitude: Array, unit: Array, element: Element) -> Array:
    """Where any order is exact, given the sum of the terms' magnitudes and a `unit` that divides them all."""
    format = format_of(element)
    return np.asarray(
        (magnitude <= format.greatest) & ((magnitude < unit * 2.0**format.digits) | (magnitude == 0))
    )


def combine(step: Step, kind: str, groups: TermGroups, element: Element, result: int) -> Array:
    """Apply an associative and commutative op to each group. A float result is rounded once."""
    if not element.is_inexact:
        return _combine_integers(step, kind, groups, element, result)
    if step.track_freedoms:
        special = groups.totals(
            np.bitwise_or, lambda x: np.broadcast_to(special_values(widen(x), element), x.shape)
        )
        step.mark_all(special if special.any() else NONE, result)
    is_double = element.part.bits == 64
    total = groups.totals(_UFUNCS[kind], extended if is_double else widen)
    if kind == "add":
        _mark_sum(step, groups, total, element, result)
    elif kind == "multiply":
        _mark_product(step, groups, total, element, result)
    elif element.kind == "complex":
        step.mark(SpecFreedom.OPEN, result=result)
    elif not total.all():
        is_positive = groups.totals(np.logical_or if kind == "maximum" else np.logical_and, _is_positive)
        total = np.where(total == 0, np.where(is_positive, 0.0, -0.0), total)
    return step.finish(total, element, result)


def _is_positive(x: Array) -> Array:
    return np.asarray(~np.signbit(widen(x)))


def _combine_integers(step: Step, kind: str, groups: TermGroups, element: Element, result: int) -> Array:
    if element.kind == "bool":
        return groups.totals(_UFUNCS[{"add": "or", "multiply": "and"}.get(kind, kind)], lambda x: x)
    if step.track_freedoms and kind == "add":
        gains = groups.totals(np.add, lambda x: np.maximum(widen(x), 0))
        losses = groups.totals(np.add, lambda x: np.maximum(-widen(x), 0))
        step.mark_all(integer_overflow(gains, losses, element), result)
    elif step.track_freedoms and kind == "multiply":
        exponents = groups.totals(np.add, lambda x: np.log2(_sizes(x))) * _MARGIN
        step.mark(SpecFreedom.WRAPPING, exponents >= np.log2(float(element.limits[1] + 1)), result)
    return wrap(groups.totals(_UFUNCS[kind], native), element)


def _sizes(x: Array) -> Array:
    """The magnitudes of the factors. A zero counts as 1, since it may come last, after an overflow."""
    sizes = np.abs(as_double(widen(x)))
    return np.where(sizes == 0, 1.0, sizes)


def _mark_sum(step: Step, groups: TermGroups, total: Array, stated: Element, result: int) -> None:
    if not step.track_freedoms and step.model is None:
        return
    element = (step.model and step.model.accumulator) or stated
    magnitude = groups.totals(np.add, lambda x: magnitudes(as_double(widen(x))))
    inexact = ~is_exact_sum(magnitude, groups.totals(np.minimum, lambda x: units(widen(x))), element)
    step.mark(SpecFreedom.ORDER, inexact, result)
    if step.model is None or not inexact.any():
        return
    largest = float(magnitude.max(where=np.isfinite(magnitude), initial=0)) or 1.0
    squares = groups.totals(np.add, lambda x: np.square(np.abs(as_double(widen(x))) / largest))
    peak = (magnitude + np.abs(as_double(total))) / 2 if groups.peak is None else groups.peak()
    sums = SumStatistics(groups.count, np.sqrt(squares) * largest, peak, repetition(groups.samples))
    step.mark(SpecFreedom.OPEN, sums.may_overflow(stated, total, lambda: magnitude), result)
    chain = step.model.longest_narrow_chain if element.bits < 32 and not step.model.accumulator else None
    limit = sums.limit(element, step.model, chain) + sums.limit_of_parts(element, step.model)
    if chain is None:
        limit = limit + _absorbed(groups, peak, element)
    format = format_of(element)
    underflow = format.least_normal if is_flushable(element) else 0
    worst_case = groups.count * format.roundoff * magnitude + groups.count * underflow
    step.allow(np.where(inexact, np.minimum(limit, worst_case), 0), result)


def _absorbed(groups: TermGroups, peak: Array, element: Element) -> Array:
    """The error from terms that are too small to move a large partial sum, and so are lost whole."""
    threshold = float(peak.max(where=np.isfinite(peak), initial=0)) * format_of(element).roundoff
    small = groups.totals(np.add, lambda x: np.where(np.abs(widen(x)) < threshold, as_double(widen(x)), 0))
    return np.asarray(np.minimum(np.abs(small), groups.count * format_of(element).roundoff * peak))


def _mark_product(step: Step, groups: TermGroups, total: Array, element: Element, result: int) -> None:
    if not step.track_freedoms and step.model is None:
        return
    format = format_of(element)
    exponents = groups.totals(np.add, lambda x: np.abs(np.log2(_sizes(x)))) * _MARGIN
    digits = groups.totals(np.add, lambda x: np.log2(_sizes(x) / units(_sizes(x)))) * _MARGIN
    is_complex = element.kind == "complex"
    inexact = ~((digits < format.digits) & (exponents <= -np.log2(format.least_normal))) | is_complex
    step.mark(SpecFreedom.ORDER, inexact, result)
    if step.model is not None:
        likely = _SUM_LIMIT * np.sqrt(groups.count) + groups.count * repetition(groups.samples) ** 0.5
        roundings = np.minimum(groups.count, likely) * (3 if is_complex else 1)
        step.allow(inexact * roundings * format.roundoff * np.abs(total), result)
        # The factors below 1 may all come first and underflow, or those above 1 and overflow.
        rises = groups.totals(np.add, lambda x: np.maximum(np.log2(_sizes(x)), 0))
        falls = groups.totals(np.add, lambda x: np.minimum(np.log2(_sizes(x)), 0))
        underflows = falls < np.log2(format.least_normal)
        lost = groups.count * _underflow(element, step.model) * np.exp2(rises)
        step.allow(np.where(underflows & (total != 0), lost, 0), result)
        is_unsure = np.isfinite(rises) | underflows | is_complex  # else an infinite factor settles it
        step.mark(SpecFreedom.OPEN, is_unsure & (rises > np.log2(format.greatest)), result)
