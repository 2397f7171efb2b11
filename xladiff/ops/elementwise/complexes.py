"""The rules of arithmetic and of functions on complex numbers."""

import numpy as np

from xladiff.base import Array
from xladiff.ops.elementwise import floats
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import format_of, make_complex, spacing, widen
from xladiff.ops.step import Rule, Step


def _by_parts(of_reals: Rule) -> Rule:
    def rule(step: Step, *operands: Array) -> Array:
        real = of_reals(step, *(operand.real for operand in operands))
        return make_complex(real, of_reals(step, *(operand.imag for operand in operands)))

    return rule


def multiply(step: Step, a: Array, b: Array) -> Array:
    """Where a product of parts may overflow, the result depends on the formula, and is open."""
    element = step.op.result.type.element
    step.mark(SpecFreedom.OPEN, ~(np.abs(widen(a)) * np.abs(widen(b)) <= format_of(element).greatest))
    times, plus, minus = floats.multiply, floats.add, floats.subtract
    real = minus(step, times(step, a.real, b.real), times(step, a.imag, b.imag))
    product = make_complex(real, plus(step, times(step, a.real, b.imag), times(step, a.imag, b.real)))
    if step.model is not None:
        step.allow(2 * spacing(np.abs(product), element))
    return product


def extreme(pick: np.ufunc) -> Rule:
    """Make the rule of `maximum` or `minimum`. The real parts decide, and then the imaginary ones."""

    def rule(step: Step, a: Array, b: Array) -> Array:
        step.mark(SpecFreedom.OPEN, np.isnan(a) | np.isnan(b))
        return np.where(pick(step.read(a), step.read(b)), a, b)

    return rule


def function(compute: floats.Function, condition: floats.Function | None = None) -> Rule:
    """As `floats.library`, with the results at infinities, NaNs and poles left open.

    IEEE 754 says nothing of those. Nor does the spec say that -0 picks the other side of a branch cut, as it
    does in C.
    """

    def rule(step: Step, *operands: Array) -> Array:
        result: Array = floats.library(compute, condition)(step, *operands)
        step.mark(SpecFreedom.OPEN, np.asarray(~np.isfinite([*operands, result]).all(axis=0)))
        wide = [widen(operand) for operand in operands]
        if any((np.signbit(part) & (part == 0)).any() for z in wide for part in (z.real, z.imag)):
            step.mark(SpecFreedom.OPEN, np.asarray(compute(*wide) != compute(*(z + 0 for z in wide))))
        return result

    return rule


def _size_of_power(base: Array, exponent: Array, power: Array) -> Array:
    """A power is computed as an exponential, which magnifies the rounding of its argument."""
    return np.asarray(np.abs(power) * (1 + np.nan_to_num(np.abs(exponent * np.log(base)), posinf=0)))


def power(step: Step, base: Array, exponent: Array) -> Array:
    step.mark(SpecFreedom.OPEN, (base == 0) & (exponent.imag != 0))  # the phase of zero is undefined
    return np.asarray(function(np.power, _size_of_power)(step, base, exponent))


def atan2(step: Step, y: Array, x: Array) -> Array:
    """The result is open on the branch cuts of its root and logarithm, where a rounding picks the side."""

    def angle(y: Array, x: Array) -> Array:
        square = x * x + y * y
        turn = (x + 1j * y) / np.sqrt(square)
        for z, size in ((square, np.abs(x) ** 2 + np.abs(y) ** 2), (turn, np.abs(turn))):
            near = 16 * format_of(step.op.result.type.element).roundoff * size
            step.mark(SpecFreedom.OPEN, (z.real < 0) & (np.abs(z.imag) <= near))
        return np.asarray(-1j * np.log(turn))

    return np.asarray(function(angle, lambda y, x, result: np.abs(result) + 1)(step, y, x))


def log_plus_one(z: Array) -> Array:
    """log(1 + z), accurate near zero, where NumPy's loses digits by adding the one first."""
    x, y = z.real, z.imag
    return np.where(
        np.abs(z) < 0.5,
        make_complex(np.log1p(x * (2 + x) + y * y) / 2, np.arctan2(y, 1 + x)),
        np.log(make_complex(1 + x, y)),
    )


def logistic(z: Array) -> Array:
    """1 / (1 + exp(-z)), without overflow, and without cancellation near its poles."""
    w = np.where(z.real < 0, z, -z)
    one_plus_exp = make_complex(
        np.expm1(w.real) * np.cos(w.imag) + 2 * np.cos(w.imag / 2) ** 2, np.exp(w).imag
    )
    return np.asarray(np.where(z.real < 0, np.exp(w), 1) / one_plus_exp)


add, subtract, negate = map(_by_parts, (floats.add, floats.subtract, floats.negate))
