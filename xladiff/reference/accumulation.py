"""Proofs that a sum or product of many terms comes out the same in every order."""

from collections.abc import Callable

import numpy as np

from xladiff.reference.precision import format_of, lowest_bits, quantum, widen
from xladiff.reference.step import Liberty, Step
from xladiff.values.types import Array, Element, element_of

# Adds up an array of f64 in the same groups as the op combines its terms.
Totals = Callable[[Array], Array]

# Covers the error of adding up 64-bit integers, or logarithms, in f64.
_MARGIN = 1 + 2.0**-30


def check_terms(step: Step, kind: str, terms: Array, totals: Totals) -> None:
    element = element_of(terms.dtype)
    if element.kind == "bool" or kind not in ("add", "multiply"):
        return
    wide = widen(terms)
    if kind == "multiply":
        _check_product(step, wide, element, totals)
    elif element.is_integer:
        gains, losses = totals(np.maximum(wide, 0)), totals(np.maximum(-wide, 0))
        check_integer_sum(step, greatest(gains), greatest(losses), element)
    else:
        check_float_sum(step, greatest(totals(magnitudes(wide))), quantum(wide), element)


def greatest(array: Array) -> float:
    return float(np.asarray(array).max(initial=0))


def magnitudes(wide: Array) -> Array:
    return np.asarray(np.abs(wide.real) + np.abs(wide.imag) if wide.dtype.kind == "c" else np.abs(wide))


def check_integer_sum(step: Step, gains: float, losses: float, element: Element) -> None:
    """No partial sum is above the sum of the positive terms, or below that of the negative ones."""
    low, high = element.limits
    margin = _MARGIN if element.bits == 64 else 1
    if gains * margin > high or losses * margin > -low:
        step.take(Liberty.WRAPPING)


def check_float_sum(step: Step, magnitude: float, unit: float, element: Element) -> None:
    """Every partial sum is a multiple of `unit`, and no greater than the sum of the magnitudes."""
    format = format_of(element)
    if magnitude and not (magnitude <= format.greatest and magnitude < unit * 2.0**format.digits):
        step.take(Liberty.ORDER)
    if unit < format.least_normal:
        step.take(Liberty.SUBNORMAL)


def _check_product(step: Step, wide: Array, element: Element, totals: Totals) -> None:
    if element.kind == "complex" or not np.isfinite(wide).all():
        step.take(Liberty.ORDER)
        return
    # A zero may come last, so it saves no partial product.
    sizes = np.where(wide == 0, 1.0, np.abs(wide))
    exponents = greatest(totals(np.abs(np.log2(sizes)))) * _MARGIN
    if element.is_integer:
        if exponents >= np.log2(float(element.limits[1] + 1)):
            step.take(Liberty.WRAPPING)
        return
    format = format_of(element)
    digits = greatest(totals(np.log2(sizes / lowest_bits(sizes)))) * _MARGIN
    if digits >= format.digits or exponents > -np.log2(format.least_normal):
        step.take(Liberty.ORDER)
