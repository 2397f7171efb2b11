"""Elementwise arithmetic on complex numbers."""

import numpy as np

from xladiff.reference import floats
from xladiff.reference.precision import inspected, join
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array


def _by_parts(kind: str) -> Rule:
    def rule(step: Step, *operands: Array) -> Array:
        real = floats.RULES[kind](step, *(operand.real for operand in operands))
        return join(real, floats.RULES[kind](step, *(operand.imag for operand in operands)))

    return rule


def _multiply(step: Step, a: Array, b: Array) -> Array:
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        step.take(Liberty.OPEN)
    times, plus, minus = (floats.RULES[kind] for kind in ("multiply", "add", "subtract"))
    real = minus(step, times(step, a.real, b.real), times(step, a.imag, b.imag))
    return join(real, plus(step, times(step, a.real, b.imag), times(step, a.imag, b.real)))


def _extreme(pick: np.ufunc) -> Rule:
    """The spec orders complex numbers by their parts, but marks that order for removal."""

    def rule(step: Step, a: Array, b: Array) -> Array:
        step.take(Liberty.OPEN)
        return np.where(pick(inspected(step, a), inspected(step, b)), a, b)

    return rule


RULES: dict[str, Rule] = {
    **{kind: floats.library(function) for kind, function in floats.LIBRARY.items()},
    "abs": floats.library(np.abs),
    "add": _by_parts("add"),
    "atan2": floats.library(lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))),
    "divide": floats.library(np.divide),
    "imag": lambda step, z: z.imag,
    "maximum": _extreme(np.greater),
    "minimum": _extreme(np.less),
    "multiply": _multiply,
    "negate": _by_parts("negate"),
    "real": lambda step, z: z.real,
    "sign": floats.library(lambda z: np.where(z == 0, z, z / np.abs(z))),
    "sqrt": floats.library(np.sqrt),
    "subtract": _by_parts("subtract"),
}
