"""Elementwise ops, with guards for the operands that would leave a result open."""

import numpy as np

from xladiff.base.values.types import ELEMENTS, Element, TensorType, element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.operands import (
    BOOL,
    any_direction,
    compared,
    converted,
    filled,
    partner,
    predicate,
    some,
)
from xladiff.fuzz.generator.style import any_element
from xladiff.ir.attributes import direction
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected

_BIT_PATTERNS = [
    element for element in ELEMENTS if element.is_native and element.kind in ("int", "uint", "float")
]


def unary(b: Builder, kind: str, x: Value) -> Value:
    return b.emit(kind, [x])


def binary(b: Builder, kind: str, x: Value) -> Value:
    return b.emit(kind, b.rng.shuffled([x, partner(b, x)]))


def subtract(b: Builder, kind: str, x: Value) -> Value:
    lhs, rhs = b.rng.shuffled([x, partner(b, x)])
    if x.type.element.kind == "uint" and not b.style.wrapping and (b.array(lhs) < b.array(rhs)).any():
        lhs = b.emit(b.rng.choice(("maximum", "or")), [lhs, rhs])
    return b.emit(kind, [lhs, rhs])


def _small(b: Builder, like: Value, low: int, high: int) -> Value:
    if b.rng.chance(0.65):
        return b.splat(data.drawn(b.rng, TensorType((), like.type.element), low, high), like.type.shape)
    return b.leaf(data.drawn(b.rng, like.type, low, high))


def _powers(b: Builder, like: Value, options: tuple[float, ...]) -> Value:
    if b.rng.chance(0.5):
        return filled(b, b.rng.choice(options), like)
    picks = b.rng.integers(like.type.size, 0, len(options) - 1)
    return b.leaf(np.array(options)[picks].astype(like.type.element.dtype).reshape(like.type.shape))


def divide(b: Builder, kind: str, x: Value) -> Value:
    if x.type.element.kind == "float" and kind == "divide":
        return b.emit(kind, [x, _powers(b, x, (1, 2, 4, 0.5, -1, -2))])
    divisor = _small(b, x, -8 if b.style.is_signed else 1, 16) if b.rng.chance(0.5) else partner(b, x)
    if not b.array(divisor).astype(np.bool_).all():
        one = filled(b, 1, x)
        if b.rng.chance(0.5):
            divisor = b.emit("or" if x.type.element.is_integer else "maximum", [divisor, one])
        else:
            is_zero = compared(b, "EQ", divisor, filled(b, 0, x))
            divisor = b.emit("select", [is_zero, one, divisor], element=x.type.element)
    return b.emit(kind, [x, divisor])


def power(b: Builder, kind: str, x: Value) -> Value:
    return b.emit(kind, [x, _small(b, x, 0, 3)] if b.rng.chance(0.8) else [_small(b, x, -2, 2), x])


def square_root(b: Builder, kind: str, x: Value) -> Value:
    return b.emit("multiply", [x, b.emit(kind, [_powers(b, x, (1, 4, 16))])])


def shift(b: Builder, kind: str, x: Value) -> Value:
    """The spec does not say what a shift by the full width gives, so it counts as an overflow."""
    most = x.type.element.bits - 1
    if b.rng.chance(0.75):
        return b.emit(kind, [x, _small(b, x, 0, b.rng.choice((min(3, most), most + 2 * b.style.wrapping)))])
    x, amount = b.rng.shuffled([x, partner(b, x)])
    return b.emit(kind, [x, amount if b.style.wrapping else b.emit("and", [amount, filled(b, most, x)])])


def compare(b: Builder, kind: str, x: Value) -> Value:
    attributes = {"comparison_direction": direction(any_direction(b, x.type.element))}
    if x.type.element.kind == "float" and b.odd():
        attributes["compare_type"] = "#stablehlo<comparison_type TOTALORDER>"
    operands = b.rng.shuffled([x, partner(b, x)])
    return b.emit_all(kind, operands, [TensorType(x.type.shape, BOOL)], attributes)[0]


def select(b: Builder, kind: str, x: Value) -> Value:
    choices = b.rng.shuffled([x, partner(b, x)])
    which = predicate(b, () if b.rng.chance(0.1) else x.type.shape)
    return b.emit(kind, [which, *choices], x.type.shape, x.type.element)


def clamp(b: Builder, kind: str, x: Value) -> Value:
    scalar = TensorType((), x.type.element)
    low, high = (some(b, scalar) if b.rng.chance(0.15) else partner(b, x) for _ in range(2))
    return b.emit(kind, [low, x, high], x.type.shape)


def convert(b: Builder, kind: str, x: Value) -> Value:
    others = [element for element in b.style.elements if element is not x.type.element]
    target = b.rng.choice(others) if others and b.rng.chance(0.7) else any_element(b.rng)
    for value in b.attempt(lambda: converted(b, x, target)):
        if value is not x:
            return value
    return b.emit(kind, [_within(b, x, target)], element=target)


def _within(b: Builder, x: Value, target: Element) -> Value:
    source = x.type.element
    if not source.is_integer and source.kind != "float":
        raise Rejected
    low, high = target.limits if target.is_integer else (-8, 8)
    least, most = source.limits if source.is_integer else (-64, 64)
    bounds = filled(b, max(low, least), x), filled(b, min(high, most), x)
    return b.emit("clamp", [bounds[0], x, bounds[1]])


def bitcast(b: Builder, kind: str, x: Value) -> Value:
    bits, shape = x.type.element.bits, x.type.shape
    if bits < 8:
        raise Rejected
    same_width = b.rng.chance(0.6)
    joined = bits * shape[-1] if shape else bits
    fitting = [
        e for e in _BIT_PATTERNS if e.bits == bits or (not same_width and (e.bits < bits or e.bits == joined))
    ]
    target = b.rng.choice(fitting)
    if target.bits != bits:
        shape = shape[:-1] if target.bits > bits else (*shape, bits // target.bits)
    return b.emit(kind, [x], shape, target)


def reduce_precision(b: Builder, kind: str, x: Value) -> Value:
    exponent, mantissa = b.rng.choice(((8, 7), (5, 10), (8, 23), (11, 52), (4, 3), (8, 10)))
    return b.emit(kind, [x], None, None, exponent_bits=f"{exponent} : i32", mantissa_bits=f"{mantissa} : i32")


def is_finite(b: Builder, kind: str, x: Value) -> Value:
    infinite = filled(b, np.inf, x)
    mixed = b.emit("select", [predicate(b, x.type.shape), x, infinite], element=x.type.element)
    return b.emit(kind, [mixed], element=BOOL)


def make_complex(b: Builder, kind: str, x: Value) -> Value:
    x = x if x.type.element.bits >= 32 else converted(b, x, element_named("f32"))
    return b.emit(kind, [x, partner(b, x)], element=element_named(f"complex<{x.type.element}>"))


def take_part(b: Builder, kind: str, x: Value) -> Value:
    z = x if x.type.element.kind == "complex" else make_complex(b, "complex", x)
    return b.emit(kind, [z], element=z.type.element.part)


def constant(b: Builder, kind: str, x: Value) -> Value:
    return b.constant(data.varied(b.rng, b.style, x.type))
