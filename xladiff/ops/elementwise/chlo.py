"""CHLO's elementwise ops, which mean the functions that they name, and StableHLO's newest ones."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, TensorType
from xladiff.ir.attributes import integers
from xladiff.ir.graph import Value
from xladiff.ir.literals import parse_dense
from xladiff.ops.elementwise import comparisons, complexes, floats, special
from xladiff.ops.elementwise.integers import native, wrap
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import is_product, join, narrow, sum_error, to_odd, widen
from xladiff.ops.step import Rule, Step
from xladiff.ops.traits import BROADCASTS


def _real_or_complex(function: floats.Function, condition: floats.Function | None = None) -> Rule:
    rules = {"float": floats.library(function, condition), "complex": complexes.function(function, condition)}

    def rule(step: Step, x: Array) -> Any:
        element = step.op.operands[0].type.element
        if element.kind not in rules:
            raise Unsupported(f"the reference cannot evaluate {step.op.name} on {element.name}")
        return rules[element.kind](step, x)

    return rule


def _with_poles(function: floats.Function, condition: floats.Function | None = None) -> Rule:
    """Libraries disagree on what is infinite and what is NaN at a pole."""
    library = floats.library(function, condition)

    def rule(step: Step, *operands: Array) -> Any:
        x = widen(operands[-1])
        step.take(
            SpecFreedom.OPEN,
            ~np.isfinite(list(map(widen, operands))).all(0) | ((x <= 0) & (x == np.floor(x))),
        )
        return library(step, *operands)

    return rule


def _size_of_lgamma(x: Array, y: Array) -> Array:
    """Below zero it is a difference of logarithms, in every library."""
    return np.asarray(np.abs(y) + (x < 0) * np.maximum(1, special.lgamma(np.abs(x).astype(np.float64) + 1)))


def _size_of_digamma(x: Array, y: Array) -> Array:
    """Near its roots it is a difference of terms of about this size."""
    return np.asarray(np.maximum(np.abs(y), 1 + (x < 0) * np.log1p(np.abs(x))))


def _size_of_erfc(x: Array, y: Array) -> Array:
    """Its tail is the exponential of a square, which magnifies the rounding of that."""
    return np.asarray(y * np.maximum(1, np.clip(x, 0, 100) ** 2 / 48))


def _size_of_erf_inv(x: Array, y: Array) -> Array:
    """Its tail comes from 1 - x * x, whose rounding is that of a fraction of an ULP of x."""
    return np.asarray(np.abs(y) + np.abs(x) * np.exp(np.where(np.isfinite(y), y * y, 0)) / 256)


def _size_of_zeta(x: Array, q: Array, y: Array) -> Array:
    """Below zero its terms may cancel. A power magnifies the rounding of its base."""
    nearest = np.abs(q - np.rint(q)) ** -x
    return np.asarray(np.maximum(np.abs(y), np.where(q < 0, nearest, 0)) * np.maximum(1, x / 16))


def _size_of_polygamma(n: Array, x: Array, y: Array) -> Array:
    """Its factorial is computed as the exponential of an lgamma."""
    logarithm = special.lgamma(n.astype(np.float64) + 1)
    higher = np.maximum(np.abs(y), np.where(x < 0, np.exp(logarithm) * np.abs(x - np.rint(x)) ** (-n - 1), 0))
    return np.where(n == 0, _size_of_digamma(x, y), higher * np.maximum(1, logarithm / 4))


def _next_after(step: Step, x: Array, towards: Array) -> Array:
    element = step.op.result.type.element
    start, end = (narrow(step.read(each), element) for each in (x, towards))
    return step.finish(widen(np.asarray(np.nextafter(start, end))))


def _fma(step: Step, a: Array, b: Array, c: Array) -> Array:
    a, b, c = map(step.read, (a, b, c))
    total = np.array(a * b + c)
    if not step.is_double:
        return step.finish(total if step.precise else to_odd(total, sum_error(a * b, c, total)))
    finite = np.isfinite([a, b, c]).all(axis=0)
    total = np.array(a.astype(np.longdouble) * b + c)
    is_hard = (
        finite & (a != 0) & (b != 0) & ~(is_product(a, b, a * b) & (sum_error(a * b, c, a * b + c) == 0))
    )
    total[is_hard] = [_fused(*each) for each in zip(a[is_hard], b[is_hard], c[is_hard], strict=True)]
    return step.finish(total)


def _fused(*numbers: Any) -> Any:
    """In long double, with the last bit set if any was lost, so that rounding it again is right."""
    a, b, c = (Fraction(*number.as_integer_ratio()) for number in numbers)
    exact = a * b + c
    dropped = max(0, abs(exact.numerator).bit_length() - 62)
    kept = exact.numerator >> dropped
    kept |= kept << dropped != exact.numerator
    return np.ldexp(np.longdouble(np.int64(kept)), dropped + 1 - exact.denominator.bit_length())


def _mulhi(step: Step, a: Array, b: Array) -> Array:
    element = step.op.result.type.element
    wide = object if element.bits > 32 else np.int64 if element.kind == "int" else np.uint64
    high = (native(a).astype(wide) * native(b).astype(wide)) >> element.bits
    return wrap(np.asarray(high, native(a).dtype), element)


def _constant_like(step: Step, _: Array) -> Array:
    type, text = step.op.result.type, step.op.attributes["value"]
    parts = re.fullmatch(r"#complex\.number<:\w+ (.*?)>.*", text)
    scalar = f"({parts[1]})" if parts else text.partition(":")[0].strip()
    return np.broadcast_to(parse_dense(f"dense<{scalar}> : {TensorType((), type.element).mlir}"), type.shape)


def _broadcasting(name: str) -> Rule:
    def rule(step: Step, *operands: Array) -> Any:
        op, shape = step.op, step.op.result.type.shape
        spread = []
        for x in operands:
            places = integers(op, "broadcast_dimensions") if x.ndim < len(shape) else ()
            if places:
                x = np.expand_dims(
                    x.transpose(np.argsort(places)), tuple(set(range(len(shape))) - set(places))
                )
            spread.append(np.broadcast_to(x, shape))
        types = tuple(Value(TensorType(shape, value.type.element)) for value in op.operands)
        plain = replace(op, name=name, operands=types)
        return (comparisons.RULES | RULES)[plain.kind](replace(step, op=plain), *spread)

    return rule


RULES: dict[str, Rule] = {
    **{kind: _broadcasting(traits.name) for kind, traits in BROADCASTS.items()},
    "chlo.acos": _real_or_complex(np.arccos),
    "chlo.acosh": _real_or_complex(np.arccosh),
    "chlo.asin": _real_or_complex(np.arcsin),
    "chlo.asinh": _real_or_complex(np.arcsinh),
    "chlo.atan": _real_or_complex(np.arctan),
    "chlo.atanh": _real_or_complex(np.arctanh),
    "chlo.bessel_i1e": floats.library(special.bessel_i1e),
    "chlo.conj": lambda step, z: join(z.real, -z.imag) if z.dtype.kind == "c" else z,
    "chlo.constant": lambda step: parse_dense(step.op.attributes["value"]),
    "chlo.constant_like": _constant_like,
    "chlo.cosh": _real_or_complex(np.cosh),
    "chlo.digamma": _with_poles(special.digamma, _size_of_digamma),
    "chlo.erf": floats.library(special.erf),
    "chlo.erf_inv": floats.library(special.erf_inv, _size_of_erf_inv),
    "chlo.erfc": floats.library(special.erfc, _size_of_erfc),
    "chlo.is_inf": lambda step, x: np.isinf(widen(x)),
    "chlo.is_neg_inf": lambda step, x: widen(x) == -np.inf,
    "chlo.is_pos_inf": lambda step, x: widen(x) == np.inf,
    "chlo.lgamma": floats.library(special.lgamma, _size_of_lgamma),
    "chlo.mulhi": _mulhi,
    "chlo.next_after": _next_after,
    "chlo.polygamma": _with_poles(special.polygamma, _size_of_polygamma),
    "chlo.sinh": _real_or_complex(np.sinh),
    "chlo.square": lambda step, x: comparisons.RULES["multiply"](step, x, x),
    "chlo.tan": _real_or_complex(np.tan),
    "chlo.zeta": _with_poles(special.zeta, _size_of_zeta),
    "exp2": _real_or_complex(np.exp2),
    "fma": _fma,
    "log2": _real_or_complex(np.log2),
}
